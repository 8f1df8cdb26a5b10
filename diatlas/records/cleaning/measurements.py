"""Measurements as numbers in canonical units."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from diatlas.records.cleaning.codes import Coded, list_unrecognised, look_up
from diatlas.records.cleaning.ledger import Columns, Rows
from diatlas.records.cleaning.levels import read_levels
from diatlas.records.cleaning.look_alikes import find_look_alikes
from diatlas.records.cleaning.numbers import Numbers, is_filled, read_censoring, read_numbers, yes_or_no
from diatlas.records.cleaning.placeholders import PLACEHOLDER, find_placeholders
from diatlas.records.cleaning.units import to_canonical
from diatlas.records.cleaning.wordings import was_fasting
from diatlas.records.raw import Cause
from diatlas.records.reader.cells import (
    Array,
    Column,
    categorical,
    codes_of,
    constant,
    narrowest,
    recode,
    spread,
    texts_of,
)
from diatlas.records.threads import in_threads, rowwise
from diatlas.records.vocabulary.matching import VariableMatch, VariableMatcher
from diatlas.records.vocabulary.terms import Variable, Vocabulary


def read_measurements(
    rows: Rows, vocabulary: Vocabulary, matcher: VariableMatcher
) -> tuple[Columns, Rows | None]:
    """The columns; and the diastolic halves of cells such as `110/70`, still raw."""
    names = list(vocabulary.variables)
    coded = look_up(rows, "variable", matcher)
    variable = coded.per_row(
        [names.index(match.variable) if match else -1 for match in coded.matches], -1, narrowest(len(names))
    )
    rows.set_aside(variable < 0, "variable", "not a variable in the vocabulary", Cause.UNKNOWN_CODE)
    _set_aside_look_alikes(rows, coded, vocabulary)
    if "gad_positive" in names:  # an earlier run's vocabulary lacks it
        variable[_answered(rows, variable == names.index("gad_antibodies"))] = names.index("gad_positive")
    implied = pd.Series(
        coded.text([match.unit or None if match else None for match in coded.matches]), copy=False
    )

    numeric = rowwise(
        np.array([each.kind == "numeric" for each in vocabulary.variables.values()]).take, variable
    )
    numbers = read_numbers(rows, "value", numeric)
    value, suffix = numbers.value, numbers.suffix
    if rows.has("numeric_value"):
        _fill_from_numeric_column(rows, value, numeric & np.isnan(value))
    rows.set_aside(rows["value"].isna().to_numpy() & np.isnan(value), "value", "no value")
    rows.set_aside(numeric & np.isnan(value), "value", "not a number")
    diastolic, suffix = _split_pressures(rows, coded, variable == names.index("sbp"), suffix)

    def read_variable(name: str) -> None:
        each, at = vocabulary.variables[name], np.flatnonzero(still == names.index(name))
        if len(at) and each.kind == "numeric":
            at = _without_placeholders(rows, at, numbers, each, implied)
            value[at] = to_canonical(rows, "value", at, value[at], each, suffix, implied)
        elif len(at):
            value[at] = read_levels(rows, at, each)

    # Each variable has rows of its own, so the threads never write to the same ones.
    still = np.where(rows.kept, variable, -1)
    found = {match.variable for match in coded.matches if match}
    list(in_threads(read_variable, found | ({"gad_positive"} if "gad_antibodies" in found else set())))

    if rows.has("fasting"):
        variable[_fasting(rows, variable == names.index("glucose"))] = names.index("fasting_glucose")

    censored = read_censoring(rows, numbers)
    rows.convert(numbers.censored != 0, "value", "a limit; kept, and flagged as censored")
    columns = {"variable": categorical(variable, names), "value": value, "censored": censored}
    return columns | {"code": coded.text(coded.codes), "converted": rows.converted_units}, diastolic


def _answered(rows: Rows, titres: Array) -> Array:
    """The antibody results that are a yes or a no: in words, or as the only two numbers, 0 and 1."""
    if not titres.any():
        return titres
    cells = rows["value"]
    answer, numbered = yes_or_no(cells), spread([text[0].isdigit() for text in texts_of(cells)], cells, False)
    is_flag = set(np.unique(np.nan_to_num(answer[titres & numbered], nan=-1))) == {0, 1}
    answered = titres & ~np.isnan(answer) & (is_flag | ~numbered)
    rows.convert(answered, "value", "no titre; read as positive or negative")
    return np.asarray(answered)


def _fill_from_numeric_column(rows: Rows, value: Array, lacking: Array) -> None:
    """The value's own cell comes first, since only it can hold a limit such as `<0.5`."""
    value[lacking] = read_numbers(rows, "numeric_value", lacking).value[lacking]
    rows.convert(lacking & ~np.isnan(value), "value", f"no number; read from {rows.header('numeric_value')}")


def _fasting(rows: Rows, glucose: Array) -> Array:
    """The rows of glucose that were taken fasting."""
    answer = yes_or_no(was_fasting(rows["fasting"], rows.header("fasting")))
    unclear = glucose & np.isnan(answer) & is_filled(rows["fasting"])
    rows.ask_about_values("fasting", np.flatnonzero(unclear), ("yes", "no"), "a yes or a no")
    rows.note(unclear, "fasting", "neither yes nor no; not taken as fasting")
    rows.convert(glucose & (answer == 1), "fasting", "read as fasting glucose")
    return np.asarray(glucose & (answer == 1))


def _without_placeholders(
    rows: Rows, at: Array, numbers: Numbers, variable: Variable, implied: Column
) -> Array:
    """Sets aside the codes for "missing" among one variable's rows, and returns the other rows."""
    bare = at[numbers.censored[at] == 0]
    units = (rows["unit"], rows["unit_2"], numbers.suffix, implied)
    codes = find_placeholders(
        rows, "value", bare, numbers.value[bare], variable.name, units, skewed=variable.skewed
    )
    if variable.plausible and variable.plausible[0] > 0 and not variable.declared:
        codes |= numbers.value[bare] == 0
    rows.set_aside(bare[codes], "value", f"{PLACEHOLDER} ({variable.label})", Cause.PLACEHOLDER)
    return np.asarray(at[rows.kept[at]])


def _set_aside_look_alikes(rows: Rows, coded: Coded[VariableMatch | None], vocabulary: Vocabulary) -> None:
    """They are listed as unrecognised under their first code, which is the one to add in a study file."""
    at = np.flatnonzero(find_look_alikes(rows, coded, vocabulary) & rows.kept)
    first = codes_of(rows["variable"])
    list_unrecognised(rows, first, texts_of(rows["variable"]), at[first[at] >= 0])
    list_unrecognised(rows, coded.entry, coded.codes, at[first[at] < 0])
    rows.set_aside(
        at, "variable", "has a variable's name, but its code or specimen may be another's", Cause.LOOK_ALIKE
    )


def _split_pressures(
    rows: Rows, coded: Coded[VariableMatch | None], systolic: Array, suffix: Column
) -> tuple[Rows | None, Column]:
    """The raw diastolic rows, and the suffixes without them."""
    halves = {text: re.fullmatch(r"/\s*(\d[\d.,]*)\s*(.*)", text) for text in texts_of(suffix)}
    paired = systolic & spread([bool(half) for half in halves.values()], suffix, False, bool) & rows.kept
    if any(match and match.pair for match in coded.matches):
        expected = coded.per_row([bool(match and match.pair) for match in coded.matches], False)
        rows.set_aside(expected & ~paired, "value", "a blood pressure that is not two numbers")
    if not paired.any():
        return None, suffix
    rows.convert(paired, "value", "split into systolic and diastolic pressure")
    raw = rows.raw.rows.drop(
        columns=["system", "code_2", "code_3", "name", "numeric_value"], errors="ignore"
    )[paired]
    second = recode(suffix[paired], lambda text: text.removeprefix("/"))
    raw = raw.assign(
        patient_id=rows["patient_id"].array[paired], variable=constant("dbp", raw.index), value=second.array
    )
    return Rows(replace(rows.raw, rows=raw), rows.settings, rows.ledger, counted=False), suffix.where(~paired)
