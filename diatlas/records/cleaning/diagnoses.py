"""Diagnoses, and the conditions that they stand for."""

import re

import numpy as np
import pandas as pd

from diatlas.records.cleaning.codes import look_up
from diatlas.records.cleaning.dates import Calendar
from diatlas.records.cleaning.ledger import Columns, Rows
from diatlas.records.reader.cells import Array, Column, categorical, codes_of, recode, spread, texts_of
from diatlas.records.vocabulary.codes import SHAPES, system_of
from diatlas.records.vocabulary.matching import ConditionMatcher

_ONLY_ICPC = re.compile(r"T89(\.?\d\d)?|T90\.?0\d|U99\.?01")
_V_CODE = re.compile(r"V\d\d(\.?\d{1,2})?")
_READ_CODE = re.compile(r"[A-Z](?=.{4}$)\w*\.+|[A-Z]\d\d[A-WYZ][\w.](\d\d)?")


def read_diagnoses(rows: Rows, calendar: Calendar, patient: Array, matcher: ConditionMatcher) -> Columns:
    coded = look_up(rows, "code", matcher, _systems(rows, patient, matcher))
    return {
        "code": coded.text(coded.codes),
        "system": coded.text(coded.systems),
        "end_date": calendar.read_optional(rows, "end_date"),
    }


def _systems(rows: Rows, patient: Array, matcher: ConditionMatcher) -> Column:
    """The stated systems, and ICPC or `local` for the codes that only look like ICD-10.

    K86 is hypertension in ICPC and a disease of the pancreas in ICD-10. The patient's other codes decide,
    or else the file's.
    """
    stated, column = recode(rows["system"], system_of), rows["code"]
    codes, unstated = [text.upper() for text in texts_of(column)], stated.isna().to_numpy() & rows.kept

    def shaped(shape: re.Pattern[str]) -> Array:
        return spread([bool(shape.fullmatch(code)) for code in codes], column, False, bool) & unstated

    either, icd = shaped(SHAPES["icpc"]), shaped(SHAPES["icd10"])
    read_codes = shaped(_READ_CODE)
    only_icd, only_icpc, t90 = icd & ~either, shaped(_ONLY_ICPC), shaped(re.compile("T90"))
    # In ICD-10 a bare T90 is the rare sequel of a head injury.
    only_icpc |= t90 & (t90.sum() >= 0.01 * (icd | either).sum())
    choice = rows.settings.letter_codes or (
        "local" if read_codes.sum() > only_icd.sum() + only_icpc.sum() else None
    )
    local = (icd | either) & (choice == "local")
    if choice:
        icpc = either & (choice == "icpc")
    else:
        votes = only_icpc.astype(int) - only_icd
        own = np.bincount(patient.clip(0), votes).take(patient.clip(0))
        icpc = only_icpc | (either & (np.where(own != 0, own, votes.sum()) > 0))
        differs = spread(
            [matcher(code, "icpc") != matcher(code, "icd10") for code in codes], column, False, bool
        )
        differs &= either & ~only_icpc
        if not votes.any():
            text = "These codes exist in both ICD-10 and ICPC, with other meanings. Which are they?"
            choices = {"icd10": "ICD-10", "icpc": "ICPC", "local": "Neither"}
            rows.ask("code", differs, ("letter_codes",), choices, kind="system", text=text, blocking=True)
        elif only_icpc.any() and only_icd.any():
            rows.note(
                differs & ~icpc, "code", "in both ICD-10 and ICPC; read as ICD-10, like the codes around it"
            )
    rows.convert(icpc, "code", "read as ICPC")
    # V10 is a past cancer in ICD-9, and a cyclist's fall in ICD-10.
    v_codes = shaped(_V_CODE)
    accidents = v_codes & (icd & ~v_codes).any() & ~(shaped(SHAPES["icd9"]) & ~icd).any()
    chosen = {"icpc": icpc, "local": local, "icd10": accidents}
    names = list(dict.fromkeys([*texts_of(stated), *chosen]))
    systems = np.select(list(chosen.values()), [names.index(name) for name in chosen], codes_of(stated))
    return pd.Series(categorical(systems, names))
