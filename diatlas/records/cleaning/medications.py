"""Prescriptions, with the end of each one's supply and its daily dose where those are known."""

import numpy as np

from diatlas.records.cleaning.codes import look_up
from diatlas.records.cleaning.dates import Calendar
from diatlas.records.cleaning.dose import Doses, has_doses
from diatlas.records.cleaning.ledger import Columns, Rows
from diatlas.records.cleaning.numbers import is_filled, yes_or_no
from diatlas.records.cleaning.supply import supply_and_dose
from diatlas.records.cleaning.wordings import in_hospital
from diatlas.records.reader.cells import Array
from diatlas.records.vocabulary.matching import DrugMatcher


def read_medications(rows: Rows, calendar: Calendar, date: Array, matcher: DrugMatcher) -> Columns:
    coded = look_up(rows, "code", matcher)
    end, dose = supply_and_dose(rows, calendar, date, Doses(rows, coded, date) if has_doses(rows) else None)
    inpatient = yes_or_no(in_hospital(rows["inpatient"]))
    unclear = np.isnan(inpatient) & is_filled(rows["inpatient"])
    rows.ask_about_values("inpatient", np.flatnonzero(unclear), ("yes", "no"), "a yes or a no")
    rows.note(unclear, "inpatient", "neither yes nor no; taken as not in hospital")
    return {
        "code": coded.text(coded.codes),
        "system": coded.text(coded.systems),
        "end_date": end,
        "daily_dose": dose,
        "inpatient": inpatient == 1,
        "ongoing": yes_or_no(rows["ongoing"]) == 1,
    }
