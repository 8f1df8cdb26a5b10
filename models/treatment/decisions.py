"""Decision points: a test above target, the treatment before and after it, and the next result."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.doses import dose_rises
from diatlas.models.history import patient_rows
from diatlas.models.lookup import daily_values, values_at
from diatlas.models.patient_days import (
    SPAN,
    any_between,
    dates_of,
    first_between,
    last_between,
    patient_days,
    patient_days_of,
    within,
)
from diatlas.models.treatment.settings import TreatmentSettings
from diatlas.records.exposure import build_exposure
from diatlas.records.reader.cells import categorical
from diatlas.records.tables import Records
from diatlas.records.vocabulary.terms import Variable

NONE, NO_CHANGE = "none", "no change"
HIGHER = "higher dose of "
"""Begins a new treatment that has the same drugs. Those whose dose rose follow."""
FATES = ("measured", "died", "not measured", "too recent")
"""Whether a decision has an outcome. One that is too recent could not have had any."""


@dataclass(frozen=True)
class DrugSpells:
    """The spells of cover by one drug, in order. Dates are patient-days."""

    start: Array
    end: Array
    last_issue: Array
    supplied: Array
    """The stated end of the supply, or the last issue where none is stated."""
    lapsed: Array
    """Whether the cover ran out while the patient was still observed."""
    prevalent: Array
    """Whether it was seen so soon after the records began that it may not be a start."""
    raised: Array
    """The days on which its dose rose. These are not one for each spell."""


def started_and_stopped(active: str, new: str) -> tuple[list[str], list[str]]:
    """The drugs in which one named treatment differs from the one before, in alphabetical order."""
    before, after = (set(each.split("+")) - {NONE} for each in (active, new))
    return sorted(after - before), sorted(before - after)


def as_reported(values: Array, variable: Variable) -> Array:
    """Rounds values to a laboratory's precision, so that 53 mmol/mol is 7.0%."""
    return np.asarray(np.round(values + 1e-9, variable.unit().decimals))


def find_spells(records: Records, level: str) -> dict[str, DrugSpells]:
    """The spells of each glucose-lowering class or ingredient, in alphabetical order."""
    lowering = records.vocabulary.glucose_lowering
    issues, exposure, rules = records.medications, records.exposure, records.timeline_settings
    issues = issues[issues["drug_class"].isin(lowering) & ~issues["inpatient"]]
    if level == "ingredient":
        names = issues["ingredient"].astype(object).fillna(issues["drug_class"].astype(object))
        issues = issues.assign(drug_class=names.str.split("+")).explode("drug_class")
        issues = issues.astype({"drug_class": "category"}).reset_index(drop=True)
        exposure = build_exposure(issues, records.timeline, rules)
    everyone, found = np.arange(len(records.patients)), {}
    entry, leaving = (patient_days(everyone, records.timeline[name]) for name in ("entry", "end"))
    for name, rows in issues.groupby("drug_class", observed=True):
        own = exposure[exposure["drug_class"] == name]
        start, end, patient = patient_days_of(own, "start"), patient_days_of(own, "end"), patient_rows(own)
        issued = patient_days_of(rows)
        last = last_between(issued, start, end)
        stated = (rows["end_date"] > rows["date"]).to_numpy()[last]
        found[str(name)] = DrugSpells(
            start,
            end,
            last_issue=issued[last],
            supplied=np.where(stated, np.maximum(end - rules.grace_days, issued[last]), issued[last]),
            lapsed=end < leaving[patient],
            prevalent=(start <= entry[patient] + rules.prevalent_days) & (np.diff(patient, prepend=-1) != 0),
            raised=dose_rises(rows, start),
        )
    return dict(sorted(found.items()))


def find_decisions(
    records: Records, spells: dict[str, DrugSpells], target: str, settings: TreatmentSettings
) -> pd.DataFrame:
    """Every test above target since onset, in order. `settled` and `certain` say whether it is a decision."""
    tests = daily_values(records, target)
    tested, values = tests.when, as_reported(tests.value, records.vocabulary.variables[target])
    onset, leaving = (
        patient_days(tested // SPAN, records.timeline[name].take(tested // SPAN)) for name in ("onset", "end")
    )
    died = (records.timeline["end_reason"] == "death").to_numpy()[tested // SPAN]
    if settings.follow_up_days is not None:
        limit = onset + settings.follow_up_days
        died, leaving = died & (leaving <= limit), np.minimum(leaving, limit)
    high = (values > settings.threshold(target)) & (tested >= onset) & (tested <= leaving)
    when, leaving, (opens, closes) = tested[high], leaving[high], settings.outcome_days
    outcome = first_between(tested, when + opens, np.minimum(when + closes, leaving))
    result, judged = values_at(values, outcome), np.where(outcome < 0, when + closes, tested[outcome])

    before, after, raised = np.zeros((3, len(when), len(spells)), bool)
    settled = np.ones(len(when), bool)
    certain = np.ones(len(when), bool)
    changed_later = np.zeros(len(when), bool)
    for column, each in enumerate(spells.values()):
        stop = _stopping_tests(each, when, opens)
        stopped = when[stop[stop >= 0]]
        ends = each.end.copy()
        ends[stop >= 0] = stopped - 1  # the grace of a drug that was stopped is no treatment
        before[:, column] = within(each.start, ends, when - 1)
        after[:, column] = before[:, column] & ~np.isin(when, stopped)
        after[:, column] |= any_between(each.start, when, when + settings.start_days)
        raised[:, column] = any_between(each.raised, when, when + settings.start_days)
        changes = np.sort(np.r_[each.start[~each.prevalent], stopped, each.raised])
        settled &= ~any_between(changes, when - settings.settle_days, when - 1)
        certain &= ~any_between(each.start[each.prevalent], when, when + SPAN // 4)
        changes = np.sort(np.r_[changes, each.supplied[each.lapsed & (stop < 0)]])
        changed_later |= any_between(changes, when + settings.start_days + 1, judged - 1)

    dead = died[high] & (leaving <= when + closes)
    active, new, higher = np.split(_named(np.vstack([before, after, raised & before]), list(spells)), 3)
    same = (before == after).all(axis=1)
    new[same] = NO_CHANGE
    same &= higher != NONE
    new[same] = HIGHER + higher[same]
    return pd.DataFrame(
        {
            "patient_id": categorical(when // SPAN, pd.Index(records.patients["patient_id"])),
            "date": dates_of(when),
            "target": target,
            "value": values[high],
            "active_treatment": active,
            "new_treatment": new,
            "controlled": np.where(outcome < 0, np.nan, result <= settings.threshold(target)),
            "outcome": result,
            "fate": categorical(
                np.select([outcome >= 0, dead, leaving >= when + opens], [0, 1, 2], 3), FATES
            ),
            "changed_later": changed_later,
            "settled": settled,
            "certain": certain,
        }
    )


def _stopping_tests(spells: DrugSpells, tests: Array, reach: int) -> Array:
    """For each spell, the position of the test at which it was not renewed, or -1.

    That is the last one shortly before a stated supply ran out, or else the next one while it is covered.
    """
    early = last_between(tests, np.maximum(spells.last_issue, spells.supplied - reach) + 1, spells.supplied)
    late = first_between(tests, spells.supplied + 1, spells.end + 1)
    return np.where(spells.lapsed, np.where(early >= 0, early, late), -1)


def _named(taken: Array, drugs: list[str]) -> Array:
    kind = np.zeros(len(taken), np.int64)
    for byte in np.packbits(taken, axis=1).T:
        kind = pd.factorize(256 * kind + byte)[0]
    rows = np.zeros(kind.max(initial=-1) + 1, int)
    rows[kind] = np.arange(len(kind))
    examples = taken[rows]
    names = ["+".join(np.compress(each, drugs)) if each.any() else NONE for each in examples]
    return np.asarray(np.array(names, object)[kind])
