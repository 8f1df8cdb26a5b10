"""New patients against planted truth, and a run's own against their fitted clusters."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from diatlas.models.cgm.analysis import CGM
from diatlas.models.heterogeneity.analysis import HETEROGENEITY
from diatlas.models.heterogeneity.settings import HeterogeneitySettings
from diatlas.models.novelty import UNLIKE, NoveltyDetector
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.models.trajectories.placing.new_patients import read_new_patients
from diatlas.models.trajectories.placing.restored import RestoredModel
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.exposure import refill_intervals
from diatlas.records.reading import records_from_frames
from diatlas.records.standalone import standalone_records
from tests.planted.histories import HISTORIES, only, place, years_later
from tests.planted.trajectories import plant

SETTINGS = TrajectorySettings(k=7, max_k=7, training_steps=60, resamples=5)
FILES = {
    "trajectories": "trajectory_patients",
    "cgm": "cgm_patients",
    "heterogeneity": "heterogeneity_patients",
}


def fit(analysis, records, settings):
    return analysis.fit(records, settings, lambda update: None)


def nudged(records):
    """Too little to matter, but nobody is recognised as one of the run's."""
    rows = records.measurements
    return replace(records, measurements=rows.assign(value=rows["value"] * (1 + 1e-5)))


def agreement(analysis, result, records, settings):
    name = FILES[analysis.name]
    fitted, placed = (
        table.astype({"patient_id": str})
        for table in (result.exports()[name], analysis.assign(result, records, settings)[name])
    )
    both = fitted.merge(placed, "left", [key for key in ("patient_id", "visit") if key in fitted])
    return (both["cluster_x"] == both["cluster_y"]).mean()


def agreement_unrecognised(result, records, settings):
    """Among those whose own records give them the run's window, and leave nothing unknown."""
    records, fitted = nudged(records), result.exports()["trajectory_patients"].set_index("patient_id")
    new = read_new_patients(RestoredModel(result, settings, records.vocabulary), records)
    rows = new.rows[new.complete & (new.time_zero == np.datetime64(result.design.start))]
    placed = TRAJECTORIES.assign(result, records, settings)["trajectory_patients"].iloc[rows]
    assert len(placed) > 0.75 * len(fitted)
    return np.mean(placed["cluster"].to_numpy() == fitted["cluster"][placed["patient_id"]].to_numpy())


@pytest.fixture(scope="module")
def cohort():
    return plant("profile", 900, seed=11)


@pytest.fixture(scope="module")
def result(cohort):
    return fit(TRAJECTORIES, records_from_frames(cohort.tables).records, SETTINGS)


@pytest.fixture(scope="module")
def new():
    return plant("profile", 600, seed=12)


@pytest.fixture(scope="module")
def whole(result, new):
    return place(result, new.tables, SETTINGS)


@pytest.mark.parametrize("analysis", [TRAJECTORIES, CGM, HETEROGENEITY], ids=lambda each: each.name)
def test_a_runs_own_patients_get_their_clusters_back(demo_run, analysis):
    records = demo_run.records()
    records = standalone_records(records, refill_intervals(records.medications, records.timeline))
    assert agreement(analysis, demo_run.result(analysis), records, demo_run.settings(analysis)) == 1


def test_the_rule_gives_them_back_with_their_confidence_recognised_or_not(cohort, result):
    records = records_from_frames(cohort.tables).records
    assert agreement(TRAJECTORIES, result, records, SETTINGS) == 1
    assert agreement_unrecognised(result, records, SETTINGS) > 0.998
    assert agreement(TRAJECTORIES, result, nudged(records), SETTINGS) > 0.99
    fitted = result.exports()["trajectory_patients"].set_index("patient_id")
    placed = place(result, cohort.tables, SETTINGS).loc[fitted.index]
    steps = result.patients["steps"].to_numpy()
    short = (steps < np.quantile(steps, 0.4)) & (placed["measured_steps"] == steps)
    assert short.sum() > 10
    np.testing.assert_allclose(placed["confidence"][short], fitted["confidence"][short], atol=1e-3)


@pytest.mark.parametrize("algorithm", ["clara", "hierarchical"])
def test_so_it_does_with_the_papers_method_and_the_sexes_apart(algorithm):
    changes = {"k": 4, "max_k": 4, "training_steps": 10, "by_sex": True}
    settings = SETTINGS.model_copy(update=changes | {"method": "published", "algorithm": algorithm})
    tables = plant("profile", 200, seed=3).tables
    records = records_from_frames(tables).records
    result = fit(TRAJECTORIES, records, settings)
    # As after a search, the settings do not name the algorithm that was used.
    settings = settings.model_copy(update={"algorithm": "mixture"})
    assert agreement(TRAJECTORIES, result, records, settings) == 1
    assert agreement_unrecognised(result, records, settings) == 1
    sexless = place(result, tables | {"patients": tables["patients"].drop(columns="sex")}, settings)
    assert sexless["cluster"].eq(-1).all()
    assert sexless["reason"].str.contains("sex").all()


@pytest.mark.parametrize("method", ["ward", "pam"])
def test_patients_outside_a_gower_tree_are_placed_as_the_fit_placed_them(method):
    records = records_from_frames(plant("profile", 300, seed=4).tables).records
    settings = HeterogeneitySettings(
        k=3, max_k=4, method=method, tree_patients=100, resamples=5, months=(0, 12)
    )
    result = fit(HETEROGENEITY, records, settings)
    assert agreement(HETEROGENEITY, result, records, settings) == 1
    assert agreement(HETEROGENEITY, result, nudged(records), settings) > 0.99


def test_planted_new_patients_are_placed_nearly_as_well_as_the_fitted(cohort, result, new, whole):
    own = result.exports()["trajectory_patients"]
    fitted = adjusted_rand_score(cohort.groups[own["patient_id"]], own["cluster"])
    assert fitted > 0.6
    assert adjusted_rand_score(new.groups[whole.index], whole["cluster"]) > fitted - 0.06
    assert (whole["cluster"] == -1).mean() < 0.01


@pytest.mark.parametrize("history", ["1 year", "3 visits", "HbA1c and BMI alone"])
def test_less_history_gives_a_lower_confidence_that_means_what_it_says(result, new, whole, history):
    short = place(result, HISTORIES[history](new.tables), SETTINGS)
    short = short[(short["cluster"] >= 0) & (whole["cluster"] >= 0)]
    right = short["cluster"] == whole["cluster"][short.index]
    assert len(short) > 550
    assert short["confidence"].mean() < whole["confidence"].mean()
    for half in (short["confidence"] > short["confidence"].median(), short["confidence"] > 0):
        assert short["confidence"][half].mean() == pytest.approx(right[half].mean(), abs=0.1)


def test_unknown_diagnoses_and_drugs_are_not_taken_for_absent(result, new, whole):
    variables = new.tables["measurements"]["variable"].unique()
    unknown = place(result, only(new.tables, variables), SETTINGS)
    diabetes = new.tables["diagnoses"].query("code == 'E11.9'")
    advice = new.tables["medications"].assign(code="lifestyle")
    absent = place(result, new.tables | {"diagnoses": diabetes, "medications": advice}, SETTINGS)
    kept = [(each["cluster"] == whole["cluster"]).mean() for each in (unknown, absent)]
    assert kept[0] > kept[1] + 0.03
    assert unknown["confidence"].mean() == pytest.approx(kept[0], abs=0.08)


def test_a_cohort_of_other_years_gets_the_same_clusters(result, new, whole):
    later = place(result, years_later(new.tables, 8), SETTINGS)
    assert (later["time_zero"] == whole["time_zero"] + pd.DateOffset(years=8)).all()
    assert (later["cluster"] == whole["cluster"]).mean() > 0.99


def test_a_patients_cluster_does_not_depend_on_who_comes_with_them(result, new, whole):
    ids = whole.index[:40]
    few = place(result, {name: t[t["patient_id"].isin(ids)] for name, t in new.tables.items()}, SETTINGS)
    pd.testing.assert_frame_equal(
        few[["cluster", "confidence"]], whole.loc[ids, ["cluster", "confidence"]], atol=1e-3
    )


def test_someone_unlike_anyone_is_declined(result, new):
    ids, rows = new.groups.index[:30], new.tables["measurements"]
    rows = rows[rows["patient_id"].isin(ids)].reset_index(drop=True)
    one, many, erratic = (rows["patient_id"] == each for each in ids[:3])
    rows.loc[one & (rows["variable"] == "creatinine"), "value"] = 9.0
    # Each of these is within the run's range, but nobody has them together.
    odd = {
        "sbp": 175,
        "dbp": 52,
        "ldl": 45,
        "total_cholesterol": 310,
        "hdl": 95,
        "triglycerides": 550,
        "bmi": 19,
    }
    rows.loc[many, "value"] = rows["variable"].map(odd).fillna(rows["value"])
    swinging = rows.index[erratic & (rows["variable"] == "bmi")]
    rows.loc[swinging, "value"] = np.where(np.arange(len(swinging)) < len(swinging) / 2, 14, 65)
    placed = place(result, new.tables | {"measurements": rows}, SETTINGS).loc[ids]
    assert placed["cluster"][:3].eq(-1).all()
    assert placed["reason"][:3].eq(UNLIKE).all()
    assert placed["confidence"][:3].isna().all()
    assert placed["cluster"][3:].ge(0).all()


def test_strange_wearers_and_visits_are_declined_too(demo_run):
    records = demo_run.records()
    wearer, rows = records.cgm["patient_id"] == records.cgm["patient_id"].iloc[0], records.measurements
    sawtooth = np.where(np.arange(len(records.cgm)) % 8 < 4, 40, 400)
    records = replace(
        records,
        cgm=records.cgm.assign(glucose=records.cgm["glucose"].mask(wearer, sawtooth)),
        measurements=rows.assign(value=rows["value"].mask(rows["variable"] == "bmi", 95)),
    )
    cgm, gower = (
        each.assign(demo_run.result(each), records, demo_run.settings(each))[FILES[each.name]]
        for each in (CGM, HETEROGENEITY)
    )
    assert list(cgm.index[cgm["reason"] == UNLIKE]) == [0]
    assert cgm["cluster"][0] == -1
    assert (gower["reason"] == UNLIKE).mean() > 0.5
    assert gower["cluster"][gower["reason"].notna()].eq(-1).all()


@given(st.integers(0, 99), st.sampled_from([30, 30, 200, 3_100]), st.integers(1, 6))
def test_nobody_in_a_run_is_unlike_it_however_far_out(seed, size, columns):
    rng = np.random.default_rng(seed)
    known = rng.standard_t(2, (size, columns)).clip(-50, 50)
    known[1:][rng.random((size - 1, columns)) < 0.2] = np.nan
    company = NoveltyDetector(known)
    assert not company.is_novel(known).any()
    assert company.is_novel(np.full((1, columns), 60.0)).all()
