"""Who shapes a fit's variables and window, and what a fresh fit keeps of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import diatlas
from diatlas.models.analysis import SkippedError
from diatlas.models.heterogeneity.analysis import HETEROGENEITY
from diatlas.models.history import patient_rows
from diatlas.models.outcomes.analysis import OUTCOMES
from diatlas.models.outcomes.follow_up import follow
from diatlas.models.refits import Clustered, Refits, Variation
from diatlas.models.replication.prognosis import Followed, outcome_tables
from diatlas.models.sensitivity.fit import fit_sensitivity
from diatlas.models.sensitivity.settings import SensitivitySettings
from diatlas.models.studied import studied
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.models.trajectories.cohort import select_cohort
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.store.refitting import fresh_settings
from diatlas.views.comparison.design import window_words
from diatlas.views.comparison.replication_charts import replication_chart
from diatlas.views.comparison.validation import main_bodies
from diatlas.views.registry import groupings
from diatlas.views.view import View
from tests.planted import visits


@pytest.fixture(scope="module")
def records(demo_run):
    return demo_run.records()


def odd(records):
    return np.arange(len(records.patients)) % 2 == 1


def creatinine_for_the_odd(records):
    rows = records.measurements
    lost = (rows["variable"] == "creatinine") & ~odd(records)[patient_rows(rows)]
    return replace(records, measurements=rows[~lost].reset_index(drop=True))


def test_the_outcomes_do_not_count_those_held_out(records):
    kept = replace(records, restrictions=pd.DataFrame({"Not held out": ~odd(records)}))
    steps = OUTCOMES.screen(studied(kept), OUTCOMES.settings()).set_index("rule")
    assert steps["removed"]["Not held out"] == odd(records).sum()
    assert steps["remaining"].iloc[-1] <= (~odd(records)).sum()


def test_those_held_out_choose_no_variable_and_keep_no_rule_in_force(records):
    held = odd(records)
    records = replace(
        creatinine_for_the_odd(records),
        patients=records.patients.assign(sex=records.patients["sex"].where(held)),
        exposure=records.exposure[held[patient_rows(records.exposure)]],
        restrictions=pd.DataFrame({"Not held out": ~held}),
    )
    cohort = select_cohort(studied(records), TrajectorySettings(by_sex=True))
    assert {"creatinine", "egfr"} & set(cohort.features.variables) == {"egfr"}
    assert not cohort.features.drugs
    steps = cohort.attrition.set_index("rule")
    assert steps["note"]["Sex recorded"].startswith("Set aside")
    assert steps["removed"]["Not held out"] == held.sum()


def test_a_restriction_that_leaves_nobody_is_named(records):
    nobody = replace(records, restrictions=pd.DataFrame({"Aged 200": False}, records.patients.index))
    with pytest.raises(SkippedError, match="Aged 200"):
        select_cohort(studied(nobody), TrajectorySettings())


def test_a_site_that_is_left_out_chooses_no_variable(records):
    fitted, used = Clustered(pd.Series(0, records.patients["patient_id"]), ["group"]), []

    def recluster(records, settings):
        used.extend(select_cohort(records, settings).features.variables)
        return fitted

    refits = Refits(fitted, TrajectorySettings(), [Variation("site", "Even", keep=~odd(records))], recluster)
    fit_sensitivity(refits, creatinine_for_the_odd(records), SensitivitySettings(), print, pytest.fail)
    assert {"creatinine", "egfr"} & set(used) == {"egfr"}


def test_a_stored_fit_ignores_what_a_held_out_site_measures_and_its_fresh_fit_follows_it(home):
    rows = visits.plant(150)[0]["measurements"].astype({"patient_id": str, "variable": str})
    people = pd.DataFrame({"patient_id": rows["patient_id"].unique(), "site": ["north", "south"] * 75})
    south = rows["patient_id"].isin(people["patient_id"][people["site"] == "south"])
    random = rows[south & (rows["variable"] == "fasting_glucose")].assign(variable="glucose")
    more = [random.assign(date=random["date"] + pd.Timedelta(days=later)) for later in (0, 1, 2)]
    study = {"held_out": {"where": {"site": "south"}}}
    study["heterogeneity"] = {"months": [0], "max_k": 3, "resamples": 5}
    tables = {"patients": people, "measurements": pd.concat([rows, *more])}
    diatlas.fit(tables, "north", only="heterogeneity", study=study)
    run = home.open("north")
    used = [each.name for each in run.result(HETEROGENEITY).design.features]
    assert "fasting_glucose" in used
    assert fresh_settings(run, HETEROGENEITY, run.records())["variables"] == used


def test_a_fresh_fit_keeps_the_runs_kind_of_time_zero_and_its_variables(demo_run, records):
    design = demo_run.result(TRAJECTORIES).design
    assert (demo_run.settings(TRAJECTORIES).time_zero, design.time_zero) == ("auto", "calendar")
    assert window_words(demo_run, "trajectories") == f"60 months from 1 January {design.start.year}"
    rows = records.measurements
    earlier = (4 * 365 * (patient_rows(rows) % 4)).astype("timedelta64[D]")
    staggered = replace(
        records,
        measurements=rows.assign(date=rows["date"] - earlier),
        timeline=records.timeline.assign(onset_known=False, onset=pd.Timestamp("1990").as_unit("s")),
    )
    assert select_cohort(staggered, TrajectorySettings()).time_zero == "first_measurement"
    settings = TrajectorySettings(**fresh_settings(demo_run, TRAJECTORIES, staggered))
    assert select_cohort(staggered, settings).time_zero == "calendar"
    assert set(settings.variables) == set(select_cohort(records, TrajectorySettings()).features.variables)


def test_the_quicker_fit_of_trajectories_has_the_same_clusters_and_model(demo_run, records):
    whole, settings = demo_run.result(TRAJECTORIES), demo_run.settings(TRAJECTORIES)
    quick = TRAJECTORIES.fit_clusters(records, settings, lambda _: None, OUTCOMES.settings())
    assert quick.design == whole.design
    assert quick.labels["cluster"].equals(whole.labels["cluster"])
    pd.testing.assert_frame_equal(quick.clusters, whole.clusters)
    np.testing.assert_equal(
        quick.model, {key: each for key, each in whole.model.items() if ".map." not in key}
    )
    assert quick.candidates["agreement"].isna().all()


def test_the_quicker_fit_of_gower_clusters_has_the_same_first_visit(demo_run, records):
    whole = demo_run.result(HETEROGENEITY)
    quick = HETEROGENEITY.fit_clusters(records, demo_run.settings(HETEROGENEITY), lambda _: None)
    assert (len(quick.design.k), len(whole.design.k)) == (1, 3)
    assert quick.headline() == whole.headline()
    for name in ("labels", "values", "verdicts"):
        first = getattr(quick, name)
        pd.testing.assert_frame_equal(first, getattr(whole, name)[: len(first)], check_dtype=False)


def test_a_risk_is_given_at_a_year_that_both_cohorts_reach(demo_run):
    histories = demo_run.result(OUTCOMES)
    rows, last = np.arange(len(histories.people)), np.datetime64(int(histories.people["end"].max()), "D")
    short, long = (
        Followed(follow(histories, rows, np.full(len(rows), last - days)), rows % 2, rows[:, None] % 7)
        for days in (500, 2000)
    )
    assert long.follow_up.usual_year > 1
    for run, new in ((short, long), (long, short)):
        assert outcome_tables(run, new)["endpoints"].set_index("outcome")["year"]["death"] == 1


def test_a_main_body_is_labelled_a_continuum(demo_run):
    groups = groupings(View.of(demo_run, 0))["trajectories"].groups
    bodies = main_bodies(groups)
    assert sum(bodies) == 1
    clusters = pd.DataFrame({"cluster": range(groups.k), "name": groups.names, "main_body": bodies})
    clusters = clusters.assign(
        **dict.fromkeys(["verdict", "counterpart_verdict"], "none"),
        **dict.fromkeys(["run_patients", "patients", "counterpart_patients", "null_cohorts"], 50),
        **dict.fromkeys(["jaccard", "null_median", "null_needed", "p", "shift"], 0.6),
        counterpart_main_body=bodies,
        result="no_group",
        reason="",
    )
    chart = replication_chart(clusters, 7, "", "")
    assert str(chart.body(chart.summary)).count("Continuum") == 2
