"""Who began which class, and what followed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array, SkippedError
from diatlas.models.attrition import Rule, apply_rules, greatest_loss, population_rules
from diatlas.models.history import days, patient_rows
from diatlas.models.lookup import (
    DAYS_AFTER,
    DailyValues,
    LookupRule,
    daily_values,
    values_at,
)
from diatlas.models.patient_days import SPAN, dates_of
from diatlas.models.response.settings import ResponseSettings
from diatlas.records.tables import Records

EARLIEST, IDEAL, LATEST = 91, 365, 457
"""The days of a later result: the nearest to 12 months, from 3 to 15."""
SIX_MONTHS = 183
_LINGERS = 30
"""A drug counts as taken for this many days after its last supply ends."""


@dataclass(frozen=True)
class Cohort:
    """`starts` is as `first_starts` gives it, with `hba1c_change`, for the `classes` that are compared."""

    starts: pd.DataFrame
    classes: list[str]
    too_rare: list[str]
    attrition: pd.DataFrame


def lowering_spells(records: Records) -> pd.DataFrame:
    """Each spell of a glucose-lowering drug: `patient`, `drug`, `first`, and the last day `supplied`.

    That day is infinite where the cover lasts to the end of follow-up.
    """
    rows = records.exposure[records.exposure["drug_class"].isin(records.vocabulary.diabetes_drugs)]
    patient, end = patient_rows(rows), days(rows["end"])
    lapsed = end < days(records.timeline["end"])[patient]
    columns = {
        "patient": patient,
        "drug": rows["drug_class"].astype(str).to_numpy(),
        "first": np.floor(days(rows["start"])),
        "supplied": np.where(lapsed, np.floor(end) - records.timeline_settings.grace_days, np.inf),
    }
    return pd.DataFrame(columns)


def other_spells(occasions: pd.DataFrame, spells: pd.DataFrame) -> pd.DataFrame:
    """Pairs each `occasion` with its patient's spells, but for the one that it begins. Days count from it.

    A `current` drug was taken just before. It is `replaced` if it ends before any later result could count.
    """
    numbered = occasions[["patient", "day", "drug"]].assign(occasion=np.arange(len(occasions)))
    pairs = numbered.merge(spells, on="patient", suffixes=("_begun", ""))
    pairs[["first", "supplied"]] = pairs[["first", "supplied"]].sub(pairs["day"], axis=0)
    pairs = pairs[(pairs["first"] != 0) | (pairs["drug"] != pairs["drug_begun"])]
    current = (pairs["first"] <= 0) & (pairs["supplied"] + _LINGERS >= 0)
    replaced = current & (pairs["supplied"] + _LINGERS < EARLIEST) & pairs["drug_begun"].notna()
    return pairs.assign(current=current, replaced=replaced)


def first_starts(records: Records, settings: ResponseSettings) -> tuple[pd.DataFrame, dict[str, Array]]:
    """Each patient's first use of each class, and whether it meets each rule of a new user.

    The columns are `patient`, `drug`, `day`, the days for which treatment stayed `unchanged`, the days
    `followed`, and whether it was `stopped` within six months (NaN where that cannot be known).
    """
    spells, timeline = lowering_spells(records), records.timeline_settings
    firsts = spells[spells["drug"] != "other_glucose_lowering"].drop_duplicates(["patient", "drug"])
    starts = firsts.rename(columns={"first": "day"}).reset_index(drop=True)
    others, supplied = other_spells(starts, spells), starts.pop("supplied") - starts["day"]
    ended = (others["supplied"] + _LINGERS).where(others["current"] & ~others["replaced"])
    changes = others["first"].where(others["first"] > 0, ended)
    changed = changes.groupby(others["occasion"]).min().reindex(starts.index)
    followed = days(records.timeline["end"])[starts["patient"]] - starts["day"]
    starts = starts.assign(
        unchanged=np.fmin.reduce([changed, supplied + _LINGERS, followed]),
        followed=followed,
        stopped=np.where(followed > SIX_MONTHS + timeline.grace_days, supplied < SIX_MONTHS, np.nan),
    )
    entered = np.floor(days(records.timeline["entry"]))[starts["patient"]]
    crowded = others.loc[others["first"].between(-settings.settled_days, 0), "occasion"]
    baseline = value_before(daily_values(records, "hba1c"), starts, settings.baseline_days)
    return starts, {
        f"New to a class, after {timeline.prevalent_days} days of records": (
            starts["day"].to_numpy() >= entered + timeline.prevalent_days
        ),
        f"No other class begun with it, or in the {settings.settled_days} days before": ~starts.index.isin(
            crowded
        ),
        f"An HbA1c from {settings.baseline_days} days before the start to {DAYS_AFTER} days after": ~np.isnan(
            baseline
        ),
    }


def identified(records: Records, occasions: pd.DataFrame) -> pd.DataFrame:
    """The occasions as they are stored and exported: `patient_id`, `date` and `drug`."""
    columns = {
        "patient_id": records.patients["patient_id"].astype(str).array[occasions["patient"].to_numpy()],
        "date": dates_of(_patient_days(occasions)),
        "drug": occasions["drug"].astype("str"),
    }
    return pd.DataFrame(columns)


def _patient_days(occasions: pd.DataFrame) -> Array:
    return np.asarray(occasions["patient"] * SPAN + SPAN // 2 + occasions["day"], np.int64)


def value_before(daily: DailyValues, occasions: pd.DataFrame, within: int) -> Array:
    """The value nearest to each occasion's day, from `within` days before it to just after."""
    return daily.at(_patient_days(occasions), LookupRule(within, DAYS_AFTER)).value


def change_after(daily: DailyValues, starts: pd.DataFrame, within: int) -> Array:
    """The change from baseline to the result nearest 12 months, among those on unchanged treatment."""
    start, last = _patient_days(starts), np.minimum(starts["unchanged"].to_numpy(), LATEST)
    # Where the nearest result came after a change, the latest one before that change stands in.
    nearest = daily.find(start + IDEAL, LookupRule(IDEAL - EARLIEST, LATEST - IDEAL))
    latest = daily.find(start + last.astype(np.int64), LookupRule(LATEST, 0, "latest"))
    found = np.where(nearest < 0, -1, np.minimum(nearest, latest))
    later = np.where(values_at(daily.when, found) - start >= EARLIEST, values_at(daily.value, found), np.nan)
    return np.asarray(later - value_before(daily, starts, within))


def build_cohort(records: Records, settings: ResponseSettings) -> Cohort:
    """The new users of the classes that have enough. Skips the analysis unless two have."""
    starts, conditions = first_starts(records, settings)
    starts["hba1c_change"] = change_after(daily_values(records, "hba1c"), starts, settings.baseline_days)
    conditions["Followed for 3 months"] = starts["followed"].to_numpy() >= EARLIEST
    size, rules = len(records.patients), population_rules(records)
    kept = pd.isna(apply_rules(rules, size)[1])[starts["patient"]]

    def require(wording: str, met: Array) -> None:
        kept[~met] = False
        rules.append(Rule(wording, np.bincount(starts["patient"][kept], minlength=size) > 0))

    require("Prescribed a glucose-lowering class outside hospital", np.ones(len(starts), bool))
    for wording, met in conditions.items():
        require(wording, met)
    tested = starts[kept].groupby("drug")["hba1c_change"].count()
    counts = {name: int(tested[name]) for name in records.vocabulary.drug_classes if name in tested}
    classes = [name for name, count in counts.items() if count >= settings.least_starters]
    if len(classes) < 2:
        raise _too_few(records, counts, settings.least_starters, apply_rules(rules, size)[0])
    require(
        f"A class in which {settings.least_starters} have a later HbA1c",
        starts["drug"].isin(classes).to_numpy(),
    )
    too_rare = [name for name in counts if name not in classes]
    return Cohort(starts[kept].reset_index(drop=True), classes, too_rare, apply_rules(rules, size)[0])


def _too_few(records: Records, counts: dict[str, int], needed: int, attrition: pd.DataFrame) -> SkippedError:
    found = "; ".join(
        f"{records.vocabulary.label(name)}, {count:,} starter{'s' * (count != 1)}"
        for name, count in counts.items()
    )
    cause = greatest_loss(attrition)
    return SkippedError(
        f"New users with an HbA1c at the start, and another on unchanged treatment: {found or 'none found'}. "
        f"Two classes with {needed} each are needed.{cause}",
        attrition,
    )
