"""The demo's patients placed again, on later records whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diatlas.models.history import days, patient_rows
from diatlas.models.latest.follow_up import follow_up
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.models.trajectories.placing.placing_again import (
    latest_standings,
    latest_windows,
)
from diatlas.models.trajectories.placing.restored import RestoredModel
from diatlas.models.trajectories.placing.standing import steps_later

CLOSE = pd.Timestamp("2017-12-31")


@pytest.fixture(scope="module")
def fitted(demo_run):
    """The model, the records as they stood when the window closed, and the rows of the run's patients."""
    records, result = demo_run.records(), demo_run.result(TRAJECTORIES)
    assert result.design.start == pd.Timestamp("2013-01-01").date()
    until = replace(records, timeline=records.timeline.assign(end=records.timeline["end"].clip(upper=CLOSE)))
    model = RestoredModel(result, demo_run.settings(TRAJECTORIES), records.vocabulary)
    return model, until, np.flatnonzero(result.cohort["excluded"].isna())


def lived_again(records, donors):
    """Records in which each patient has the life of their donor, a permutation of them, eight years on."""

    def later(table):
        dates = table.select_dtypes("datetime")
        return table.assign(**{name: dates[name] + pd.DateOffset(years=8) for name in dates})

    def given_over(table):
        ids = pd.Categorical.from_codes(
            np.argsort(donors)[patient_rows(table)], dtype=table["patient_id"].dtype
        )
        return later(table.assign(patient_id=ids)).sort_values("patient_id", kind="stable", ignore_index=True)

    people = {
        name: later(getattr(records, name).iloc[donors]).reset_index(drop=True)
        for name in ("patients", "timeline")
    }
    events = {name: given_over(getattr(records, name)) for name in ("measurements", "diagnoses", "exposure")}
    return replace(records, **people, **events)


def standing(model, records, rows):
    windows = latest_windows(model, records, rows, follow_up(records))
    k = model.result.design.k
    return latest_standings(model, windows, [k])[k]


def test_where_the_records_end_with_the_window_nobody_is_placed(fitted):
    table = standing(*fitted)
    assert set(table["standing"]) == {"nothing later", "died", "left"}
    assert (table["latest_cluster"] == -1).all()


def test_planted_movers_reach_their_donors_cluster_and_nobody_else_moves(fitted):
    model, records, rows = fitted
    donors, swapped = np.arange(len(records.patients)), np.arange(0, len(rows), 3)
    donors[rows[swapped]] = rows[swapped[::-1]]
    table = standing(model, lived_again(records, donors), rows)
    truth = table["cluster"].to_numpy()[np.searchsorted(rows, donors[rows])]
    placed = table.assign(truth=truth).query("latest_cluster >= 0")
    assert len(placed) > 0.6 * len(table)
    assert (placed["latest_time_zero"] == "2021-01-01").all()
    assert (placed["latest_cluster"] == placed["truth"]).mean() > 0.99
    movers = placed["cluster"] != placed["truth"]
    fitted_confidence = model.result.exports()["trajectory_patients"]["confidence"][placed.index]
    typical = movers & (fitted_confidence > 0.98) & (placed["latest_confidence"] > 0.98)
    assert set(placed["standing"][typical]) == {"moved"}
    assert not (placed["standing"][~movers] == "moved").any()


def test_noise_changes_some_clusters_and_hardly_any_of_those_count_as_moves(fitted):
    model, records, rows = fitted
    again = lived_again(records, np.arange(len(records.patients)))
    noise = np.random.default_rng(0).lognormal(0, 0.05, len(again.measurements))
    noisy = again.measurements.assign(value=again.measurements["value"] * noise)
    kinds = standing(model, replace(again, measurements=noisy), rows).query("latest_cluster >= 0")["standing"]
    assert (kinds == "unclear").any()
    assert (kinds == "moved").mean() < 0.02


def test_a_few_patients_placed_alone_stand_where_they_do_among_everyone(fitted, demo_run):
    model, _, rows = fitted
    records, few = demo_run.records(), np.arange(len(rows))[::-7]
    windows = latest_windows(model, records, rows, follow_up(records))
    everyone, alone = (latest_standings(model, windows, [3], each)[3] for each in (None, few))
    assert {"stayed", "died"} <= set(alone["standing"])
    pd.testing.assert_frame_equal(alone, everyone.iloc[few], atol=1e-4)
    assert latest_standings(model, windows, [3], few[:0])[3].empty
    for k, together in latest_standings(model, windows, [2, 3, 4]).items():
        pd.testing.assert_frame_equal(together, latest_standings(model, windows, [k])[k], atol=1e-5)


@given(zero=st.integers(14_000, 16_000), followed=st.integers(0, 4_000))
def test_the_latest_window_is_the_first_whose_last_step_holds_the_end(fitted, zero, followed):
    opens = pd.Timestamp(0) + pd.Timedelta(days=zero)
    result = replace(fitted[0].result, patients=pd.DataFrame({"time_zero": [opens]}))
    edges = days(pd.Series([opens + pd.DateOffset(months=6 * each) for each in range(11, 40)]))
    end = zero + followed
    expected = 0 if end < edges[0] - 1 else 1 + (edges <= end).sum()
    assert steps_later(result, np.array([end], float))[0] == expected
