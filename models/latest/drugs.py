"""What each patient takes at the end of their records, and when their treatment last changed."""

from dataclasses import dataclass

import numpy as np

from diatlas.models.analysis import Array
from diatlas.models.doses import dose_rises
from diatlas.models.history import days, patient_rows
from diatlas.models.latest.follow_up import Registration, last_active_day
from diatlas.models.patient_days import SPAN, days_of, patient_days_of
from diatlas.records.tables import Records

LATE_RENEWAL_DAYS = 180
"""A class that is resumed this soon after its cover ran out was renewed late, and never stopped."""


@dataclass(frozen=True, eq=False)
class LatestDrugs:
    """Days count from 1970, and are NaN where there is none."""

    taking: dict[str, Array]
    """By drug class: whether it covers each patient's last day."""
    changed: Array
    """The last start or stop of a glucose-lowering class, or change of its dose."""
    unchanged_since: Array
    """The same, or a first prescription so soon after the records began that it may have been a start."""


def latest_drugs(records: Records, followed: Registration) -> LatestDrugs:
    rules, issues, size = records.timeline_settings, records.medications, len(followed.end)
    dosed = issues[(issues["daily_dose"] > 0) & ~issues["inpatient"]]
    dosed = dosed[np.floor(days(dosed["date"])) <= followed.end[patient_rows(dosed)]]
    # Prescriptions may have been extracted before the tests were, and nobody stopped on that day.
    known_to = np.fmin(followed.end, last_active_day(issues["date"]))
    taking, (changed, first_seen) = {}, np.full((2, size), np.nan)
    for name, spells in records.exposure.groupby("drug_class", observed=True):
        patient, start, end = patient_rows(spells), days(spells["start"]), days(spells["end"])
        lasts = end >= known_to[patient]
        taking[str(name)] = np.bincount(patient, lasts, size) > 0
        if name not in records.vocabulary.diabetes_drugs:
            continue
        first = np.diff(patient, prepend=-1) != 0
        begins = first | (start - np.roll(end, 1) > LATE_RENEWAL_DAYS)
        stops = np.append(begins[1:], True) & ~lasts
        starts = begins & ~(first & (start <= followed.entry[patient] + rules.prevalent_days))
        np.fmax.at(first_seen, patient[first], start[first])
        np.fmax.at(changed, patient[starts], start[starts])
        np.fmax.at(changed, patient[stops], end[stops] - rules.grace_days)

        own, begun = dosed[dosed["drug_class"] == name], patient_days_of(spells, "start")[begins]
        for doses in (own["daily_dose"], 1 / own["daily_dose"]):  # a fall is a rise of the inverse
            when = dose_rises(own.assign(daily_dose=doses), begun)
            np.fmax.at(changed, when // SPAN, days_of(when))
    return LatestDrugs(taking, np.floor(changed), np.floor(np.fmax(changed, first_seen)))
