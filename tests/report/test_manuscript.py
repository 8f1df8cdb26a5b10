"""The flow diagram, the posterior probabilities, the code lists and the checklists."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diatlas
from diatlas.models.trajectories.analysis import TRAJECTORIES
from diatlas.models.trajectories.placing.membership import membership_probabilities
from diatlas.models.trajectories.placing.restored import RestoredModel
from diatlas.store.home import Home
from diatlas.views.trajectories.membership import posterior_table
from tests.report.embedded import Report
from tests.report.test_own_columns import grouped
from tests.stored.make import unpack

GROLTS = "1 2 3a 3b 3c 4 5 6a 6b 7 8 9 10 11 12 13 14a 14b 14c 15 16"
RECORD = "1.1 1.2 1.3 6.1 6.2 6.3 7.1 12.1 12.2 12.3 13.1 19.1 22.1"


def test_entropy_and_mean_posteriors_of_a_worked_example():
    # In bits, the four patients' entropies are 0, 1, 1.5 and 0.9219; three clusters allow 1.585.
    probabilities = np.array([[1, 0, 0], [0.5, 0.5, 0], [0.25, 0.5, 0.25], [0.1, 0.1, 0.8]])
    table = posterior_table(grouped([0, 0, 1, 2], limit=0), np.arange(4), probabilities)
    np.testing.assert_allclose(table.filter(like="probability")[:3], [[0.75, 0.25, 0], *probabilities[2:]])
    np.testing.assert_allclose(table["entropy"], [0.6845, 0.0536, 0.4183, 0.4603], atol=1e-4)


@given(st.integers(0, 2**16))
def test_a_sample_stands_for_its_cluster_and_a_pool_is_one_cluster(seed):
    each = np.random.default_rng(seed).dirichlet(np.ones(3), 3)
    labels = np.repeat([0, 1, 2], [200, 40, 3])
    groups, rows = grouped(labels), np.r_[0:10, 200:243]
    whole = posterior_table(groups, np.arange(243), each[labels])
    pd.testing.assert_frame_equal(posterior_table(groups, rows, each[labels[rows]]), whole)
    assert whole["cluster"].tolist() == ["A", "B+", "all"]
    np.testing.assert_allclose(whole.filter(like="probability")[:2].sum(axis=1), 1)


@pytest.mark.parametrize("stored_format", [1, None])
def test_the_probabilities_are_those_that_placed_the_patients(stored_format, demo_run, tmp_path):
    run = Home(unpack(stored_format, tmp_path)).open("stored") if stored_format else demo_run
    result = run.result(TRAJECTORIES)
    labels = result.labels[result.labels["k"] == result.design.k]
    model, rows = RestoredModel(result, run.settings(TRAJECTORIES), run.vocabulary()), np.arange(len(labels))
    found = membership_probabilities(model, result.design.k, rows)
    np.testing.assert_allclose(found[rows, labels["cluster"]], labels["confidence"], atol=2e-3)
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)


def test_the_flow_runs_from_the_records_to_the_clusters(report):
    flow = report.named("patient-flow")[0]
    steps, clusters = (own for _, own in flow["table"].groupby(flow["table"]["cluster"].notna()))
    assert (
        steps["remaining"].tolist() == report.named("included-trajectories")[0]["table"]["remaining"].tolist()
    )
    assert clusters["remaining"].tolist() == report.named("clusters")[0]["table"]["patients"].tolist()
    drawn = [each["text"] for each in flow["figure"]["layout"]["annotations"]]
    ends = [*steps["remaining"].iloc[[0, -1]], *clusters["remaining"]]
    assert [each for each in drawn if each.startswith("n = ")] == [f"n = {each:,.0f}" for each in ends]
    assert ends[0] - sum(int(each) for each in drawn if each.isdigit()) == ends[1] == sum(ends[2:])


def test_the_checklists_are_whole_and_point_at_the_right_places(report):
    titles = dict(re.findall(r"<h4><span>((?:Figure|Table) \d+)\.</span> (.*?)</h4>", report.markup)[::-1])
    for kind in ("Figure", "Table"):
        numbers = [int(each.split()[1]) for each in re.findall(rf"<h4><span>({kind} \d+)", report.markup)]
        assert list(dict.fromkeys(numbers)) == list(range(1, max(numbers) + 1))
    grolts, record = (report.named(name)[0]["table"].astype({"item": str}) for name in ("grolts", "record"))
    assert (" ".join(grolts["item"]), " ".join(record["item"])) == (GROLTS, RECORD)
    answers = pd.concat([grolts, record]).set_index("item")
    assert answers[["from_the_run", "for_the_authors"]].notna().any(axis=1).all()
    assert answers["from_the_run"][["1.2", "12.1", "14c"]].isna().all()
    for item, words in {
        "13": "entropy",
        "13.1": "flow of patients",
        "6.1": "conditions",
        "4": "start",
    }.items():
        assert words in titles[re.search(r"(Figure|Table) \d+", answers["from_the_run"][item])[0]]
    assert answers["from_the_run"]["1"].startswith("Up to 4 steps of 6 months")
    entropy = report.named("posteriors")[0]["table"]["entropy"].iloc[-1]
    assert answers["from_the_run"]["13"].startswith(f"{entropy:.2f},")


def test_the_code_lists_are_the_runs_own_and_name_no_file(tmp_path):
    diatlas.demo(tmp_path / "data", patients=40)
    (tmp_path / "data" / "roe.csv").write_text("icd10\nI21\nI63\n")
    study = {"code_lists": {"roe.csv": "cvd"}}
    diatlas.fit(tmp_path / "data", "listed", only="insulin", study=study, home=tmp_path / "h")
    report = Report(diatlas.report("listed", home=tmp_path / "h"))
    codes = report.named("codes-conditions")[0]["table"].set_index("term")
    assert codes.loc["cvd", ["defined_by", "code"]].to_numpy().tolist() == [
        ["the study", "I21"],
        ["the study", "I63"],
    ]
    assert "N18" in set(codes.loc["ckd", "code"])
    assert "roe.csv" not in report.text
    assert "GRoLTS" not in report.text
