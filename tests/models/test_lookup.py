"""The lookup of a value at a date, against plain loops."""

from statistics import median

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diatlas.models.cgm.phenotypes import phenotypes
from diatlas.models.heterogeneity.settings import HeterogeneitySettings
from diatlas.models.heterogeneity.visits import read_series
from diatlas.models.insulin.variables import baseline_values
from diatlas.models.lookup import ANY_TIME, DailyValues, LookupRule, daily_values
from diatlas.models.patient_days import patient_days_from, patient_days_of
from diatlas.models.treatment.decisions import find_decisions
from diatlas.models.treatment.settings import TreatmentSettings
from diatlas.records.reading import records_from_frames

START = pd.Timestamp("2015-01-01")
DAYS = st.integers(-12, 12)
REACH = st.integers(0, 9) | st.just(ANY_TIME)
RULES = st.builds(LookupRule, REACH, REACH, st.sampled_from(["nearest", "latest"]), st.booleans())
PATIENT = st.tuples(st.sets(DAYS, max_size=8), st.lists(DAYS, min_size=3, max_size=3, unique=True))


def by_loop(measured, dates, date, rule):
    usable = [day for day in measured if -rule.before <= day - date <= rule.after]
    if rule.once:
        usable = [day for day in usable if min(dates, key=lambda each: (abs(each - day), each)) == date]
    if rule.pick == "latest":
        return max(usable, default=np.nan)
    return min(usable, key=lambda day: (abs(day - date), day), default=np.nan)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(PATIENT, min_size=1, max_size=3), RULES, st.booleans())
def test_the_lookup_agrees_with_a_loop(patients, rule, first_undated):
    zero = patient_days_from(np.zeros(len(patients)))
    pairs = np.array([(at, day) for at, (days, _) in enumerate(patients) for day in sorted(days)], int)
    who, day = pairs.reshape(-1, 2).T
    daily = DailyValues(zero[who] + day, 100.0 * who + day, day % 2 == 1)
    dates = np.array([dates for _, dates in patients], float).T
    expected = np.array([[by_loop(days, own, date, rule) for date in own] for days, own in patients]).T * 1.0
    if first_undated:
        dates[:, 0] = expected[:, 0] = np.nan
    found = daily.at(patient_days_from(dates), rule)
    np.testing.assert_array_equal(found.day, expected)
    np.testing.assert_array_equal(found.value, expected + 100 * np.arange(len(patients)))
    np.testing.assert_array_equal(found.censored, expected % 2 == 1)


def records_of(rows):
    table = pd.DataFrame(rows, columns=["patient_id", "date", "variable", "value", "unit"])
    table = table.assign(date=START + pd.to_timedelta(table["date"], "D")).astype({"value": "str"})
    return records_from_frames({"measurements": table}).records


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sets(st.tuples(st.sampled_from("ab"), st.integers(0, 2), st.integers(100, 160)), min_size=1))
def test_a_days_value_is_the_median_of_its_results(results):
    daily = daily_values(records_of([(who, day, "sbp", value, "mmHg") for who, day, value in results]), "sbp")
    days = sorted({result[:2] for result in results})
    assert daily.value.tolist() == [median(each[2] for each in results if each[:2] == day) for day in days]


def test_a_day_keeps_the_side_of_any_result_that_is_only_a_limit():
    results = [(0, ">60"), (0, "58"), (1, "<15"), (1, "17"), (2, "40")]
    daily = daily_values(records_of([("a", day, "egfr", value, "") for day, value in results]), "egfr")
    assert daily.side.tolist() == [1, -1, 0]


@pytest.mark.parametrize("name", ["bmi", "no such variable"])
def test_a_variable_with_no_results_has_no_value(name):
    daily = daily_values(records_of([("a", 0, "sbp", 120, "mmHg")]), name)
    assert np.isnan(daily.at(patient_days_from(np.zeros(1)), LookupRule(ANY_TIME, ANY_TIME)).value).all()


def test_every_analysis_takes_the_same_value_from_one_day():
    rows = [("a", 0, "hba1c", value, "%") for value in (8.0, 8.2, 12.8)]
    records = records_of([*rows, *(("a", 0, "smoking", level, "") for level in ("never", "current"))])
    day = records.measurements[:1]
    insulin = baseline_values(records, daily_values(records, "hba1c").day, 90, 365)
    values = [
        find_decisions(records, {}, "hba1c", TreatmentSettings())["value"],
        insulin["hba1c"],
        phenotypes(records, day, 90)["hba1c"],
        read_series(records, ["hba1c"], HeterogeneitySettings())["hba1c"].value,
    ]
    np.testing.assert_allclose(values, 8.2)
    assert insulin["smoker"].tolist() == [1]
    assert daily_values(records, "smoking").when.tolist() == patient_days_of(day).tolist()
