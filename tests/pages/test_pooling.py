"""Small groups are pooled and never dropped, so every Sankey diagram and table adds up."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import orjson
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from diatlas.api.charts import chosen_chart
from diatlas.models.treatment.cohort import Case
from diatlas.records.errors import InputError
from diatlas.views.comparison.protected import run_overlap
from diatlas.views.disclosure.flows import POOL, Flows
from diatlas.views.figures.flows import flows_figure
from diatlas.views.figures.style import CLUSTER_COLOURS
from diatlas.views.groups import Groups, Population, letter
from diatlas.views.overlap import page as overlap
from diatlas.views.overlap.page import COLUMNS
from diatlas.views.trajectories.clusters.charts.profile import profile_chart
from diatlas.views.trajectories.clusters.charts.table_one import table_one
from diatlas.views.trajectories.over_time.charts.courses import course
from diatlas.views.trajectories.over_time.charts.pathways import diagram, steps
from diatlas.views.trajectories.over_time.tabs import PATHWAYS, reach_rows, treated
from diatlas.views.trajectories.pathways import ENDS, pathways_of
from diatlas.views.trajectories.population import selection_of
from diatlas.views.treatment.cohort import cohort_size, cohort_summary, outcome_charts
from diatlas.views.treatment.population import by_target
from diatlas.views.view import View

COUNT = st.just(0) | st.integers(0, 9) | st.integers(0, 200)
TABLES = st.integers(1, 5).flatmap(
    lambda columns: st.lists(st.lists(COUNT, min_size=columns, max_size=columns), min_size=1, max_size=5)
)


def assert_adds_up(figure, caption, least=8):
    """Reads the diagram as a person would. Each rounded number may be 2 out, and "and others" 3 more."""
    total = int(re.search(r"\d[\d,]*", caption)[0].replace(",", ""))
    columns, doubts = Counter(), Counter()
    for trace in figure["data"]:
        nodes, links = (
            trace["node"],
            pd.DataFrame({key: trace["link"][key] for key in ("source", "target", "value")}),
        )
        printed = [re.fullmatch(r".+ \((≈?)([\d,]+)\)", label).groups() for label in nodes["label"]]
        assert links["value"].min() >= least
        assert not any(about for about, _ in printed) or re.search("[Aa]bout|Rounded", caption)
        for at, (about, size) in enumerate(printed):
            size, doubt = (
                int(size.replace(",", "")),
                2 * bool(about) + 3 * ("and others" in nodes["label"][at]),
            )
            if nodes["label"][at].startswith("Pooled"):
                continue
            columns[nodes["x"][at]] += size
            doubts[nodes["x"][at]] += doubt
            for end in {"source", "target"} - {{0.001: "target", 0.999: "source"}.get(nodes["x"][at])}:
                ribbons = links["value"][links[end] == at]
                assert 0 <= ribbons.sum() - size <= doubt * (len(ribbons) + 1)
    assert len(columns) == sum(each["y"] == 1 for each in figure["layout"]["annotations"])
    for x, size in columns.items():
        assert abs(size - total) <= doubts[x] + 5 * bool(doubts[x])
    stated = re.search(r"add up to ([\d,]+(?:–[\d,]+)?)", caption)
    ends = {int(each) for each in stated[1].replace(",", "").split("–")} if stated else {total}
    assert {min(columns.values()), max(columns.values())} == ends


def _flows(table, limit=7):
    cells = [(a, f"a{a}", b, f"b{b}", n) for (a, b), n in np.ndenumerate(table) if n]
    columns = ["cluster", "name", "other_cluster", "other_name", "patients"]
    return run_overlap(pd.DataFrame(cells, columns=columns), limit)


@settings(max_examples=80)
@given(TABLES)
def test_two_runs_add_up_and_no_ribbon_misleads(table):
    assume(np.sum(table) > 7)
    flows, table = _flows(table), np.array(table)
    assert_adds_up(
        flows_figure(flows.summary, "ab", [CLUSTER_COLOURS] * 2), f"{flows.headcount} {flows.units}"
    )
    for row in flows.summary.rows:
        plain = [re.fullmatch(r". · .\d", row[end]) for end in ("source", "target")]
        for axis, end in enumerate(("source", "target")):
            if plain[axis]:
                assert abs(row[f"{end}_patients"] - table.sum(axis=1 - axis)[row[f"{end}_order"]]) <= 2
        if all(plain):
            gap = table[row["source_order"], row["target_order"]] - row["patients"]
            assert {"exact": gap == 0, "about": abs(gap) <= 2, "over": gap > 0}[row["precision"]]


@settings(max_examples=80)
@given(TABLES, st.data())
def test_a_pool_tells_no_more_than_the_rounded_nodes_and_large_ribbons(table, data):
    table = np.array(table)
    margins = np.r_[table.sum(axis=0), table.sum(axis=1)]
    assume(margins.min() > 7 and ((table > 0) & (table <= 7)).any())
    other = np.where(
        table > 7, table, np.clip(table + data.draw(st.sampled_from([-1, 1])) * (table > 0), 0, 7)
    )
    others = np.r_[other.sum(axis=0), other.sum(axis=1)]
    if (np.round(margins / 5) == np.round(others / 5)).all() and _flows(other).rounded and others.min() > 7:
        pd.testing.assert_frame_equal(_flows(table).summary.table, _flows(other).summary.table)
    assert (_flows(table).summary.table.filter(like="patients") % 5 == 0).all(axis=None)


def test_a_few_are_pooled_with_part_of_a_large_ribbon_and_the_rest_stays():
    table = _flows([[400, 4], [0, 50]]).summary.table
    assert table[["source_order", "target_order", "patients", "precision"]].to_numpy().tolist() == [
        [0, 0, 390, "over"],
        [1, 1, 40, "over"],
        [0, POOL, 15, "about"],
        [1, POOL, 10, "about"],
        [POOL, 0, 10, "about"],
        [POOL, 1, 15, "about"],
    ]


def test_a_small_node_is_not_named_and_its_size_leaves_no_trace():
    tables = [_flows([[96, 0], [0, 200], [0, few]]).summary.table for few in range(1, 8)]
    assert {*tables[0]["source"]} - {"Pooled"} == {"A · a0 and others", "B · a1"}
    assert len({each["source_patients"].iloc[0] for each in tables}) == 1
    assert not Flows(np.zeros((2, 7), int), [["a"], ["b"]], 7).summary.rows


_FILTERS = st.fixed_dictionaries(
    {},
    optional={"age": st.integers(35, 85).flatmap(lambda age: st.sampled_from([(None, age), (age, None)]))}
    | {"sex": st.sampled_from(["female", "male"])},
)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("trajectories.pathways", "k"),
        ("trajectories.flow", "k"),
        ("overlap.overlap", "k"),
        ("heterogeneity.flows", "clusters"),
        ("treatment.flows", None),
    ],
)
@settings(max_examples=12)
@given(filters=_FILTERS, k=st.integers(2, 8))
def test_every_sankey_adds_up_with_any_filter_and_k(demo_run, name, key, filters, k):
    filters = {} if name == "trajectories.flow" else filters  # it describes the whole fit
    try:
        chart, view = chosen_chart(demo_run, 7, name, filters | ({key: k} if key else {}))
    except InputError:
        assume(False)
    assume(chart.figure)
    assert_adds_up(chart.draw_figure(), _caption(chart), least=8 if key else 1)
    assert "not shown" not in chart.small_groups_note(view.groups, 7)


@settings(max_examples=8)
@given(hba1c=st.floats(7.1, 12), age=st.integers(30, 90), rank=st.integers(0, 2))
def test_a_cohorts_sankey_adds_up(demo_run, hba1c, age, rank):
    selection = by_target(View.of(demo_run, 7))["hba1c"]
    treatment = selection.treatments[rank]
    cohort = selection.repository.cohort(Case(treatment, {"hba1c": hba1c, "age": age}))
    assume(cohort.size.patients > 7)
    summary = cohort_summary(selection, treatment, cohort)
    charts = outcome_charts(selection, treatment, summary, cohort_size(selection, cohort))
    assume(charts)
    assert_adds_up(charts[0].draw_figure(), charts[0].denominator, least=1)


@pytest.mark.parametrize("cluster", "AB")
def test_the_pathways_end_in_all_their_deaths(demo_run, cluster):
    view = View.of(demo_run, 7)
    own = pathways_of(view).steps[selection_of(view).labels == "AB".index(cluster)]
    deaths = (own == pathways_of(view).names.index(ENDS[-1])).sum()
    table = chosen_chart(demo_run, 7, "trajectories.pathways", {"pathways": cluster})[0].summary.table
    last = table[(table["stage"] == table["stage"].max()) & table["target"].str.startswith("Died")]
    assert deaths > 7
    assert abs(last["target_patients"].iloc[0] - deaths) <= 2 + 7 * ("others" in last["target"].iloc[0])


def _planted(run, sizes, seed=0, filters=None, **controls):
    """A view of the run whose clusters are a main body, and groups of these sizes."""
    view = View.of(run, 7)
    clusters = selection_of(view)
    labels = np.repeat(np.arange(len(sizes) + 1), [len(clusters.labels) - sum(sizes), *sizes])
    labels, names = np.random.default_rng(seed).permutation(labels), list("abcdef"[: len(sizes) + 1])
    groups = replace(clusters, labels=labels, names=names, asked=filters or {})
    return replace(view, groups=groups, own={key: [value] for key, value in controls.items()})


def _caption(chart):
    return f"{chart.denominator} {chart.units}"


def _total(chart):
    return int(re.search(r"\d[\d,]*", chart.denominator)[0].replace(",", ""))


_SMALL_GROUPS = st.lists(st.integers(1, 9) | st.integers(10, 45), min_size=1, max_size=5)
_AGES = st.sampled_from([{}, {"age": ["..55"]}, {"age": ["72.."]}, {"age": ["60..69"], "sex": ["female"]}])


@settings(max_examples=20)
@given(_SMALL_GROUPS, st.integers(0, 9), _AGES, st.sampled_from(["all", "new"]))
def test_the_pathways_lose_nobody_to_a_small_cluster(demo_run, sizes, seed, filters, who):
    view = _planted(demo_run, sizes, seed, filters, treated=who)
    counted = view.groups.matching & treated(view)[0]
    assume(counted.sum() > 7)
    drawn, table = diagram(view), steps(view)
    assert_adds_up(drawn.draw_figure(), _caption(drawn))
    assert abs(_total(drawn) - counted.sum()) <= 5
    assert not drawn.small_groups_note(view.groups, 7)
    rows = table.summary.table.groupby("cluster")["patients"].first()
    assert abs(rows["all"] - counted.sum()) <= 2
    assert abs(rows.drop("all").sum() - counted.sum()) <= 2 * len(rows)
    assert "–" not in _cells(table)
    low, high = reach_rows(view)[-2]["range"]
    true = 100 * (pathways_of(view).steps[counted, 1] < pathways_of(view).treatments).mean()
    assert np.isnan(low) or low - 1 <= true <= high + 1
    for cluster in {*view.groups.labels[counted]}:
        own = diagram(replace(view, own={**view.own, "pathways": [letter(cluster)]}))
        assert_adds_up(own.draw_figure(), _caption(own))
        assert abs(_total(own) - rows[own.title.split()[-1]]) <= 5


def _cells(chart):
    return re.findall(r'"children":\["([^"]*)"', orjson.dumps(chart.draw_body()).decode())


@settings(max_examples=10)
@given(_SMALL_GROUPS)
def test_the_reports_pathways_lose_nobody_to_a_small_cluster(demo_run, sizes):
    view = _planted(demo_run, sizes)
    declared = next(each for each in PATHWAYS.declared if each.name == "pathways")
    public = declared.release(view, diagram(view))
    assert_adds_up(public.draw_figure(), _caption(public))
    nodes = public.summary.table.query("stage == 0")["source"].nunique()
    assert abs(_total(public) - pathways_of(view).treated.sum()) <= 2 * nodes + 3


@settings(max_examples=20)
@given(_SMALL_GROUPS, st.integers(0, 9), _AGES, st.sampled_from(list(COLUMNS)[1:]))
def test_the_overlap_loses_nobody_to_a_small_cluster(demo_run, sizes, seed, filters, other):
    first = next(iter(COLUMNS))
    view = _planted(demo_run, sizes, seed, filters, patients=first, columns=other)
    assume(view.groups.matching.sum() > 7 and other in overlap.groupings_of(view))
    drawn, table = overlap.diagram(view), overlap.cross_table(view)
    assert_adds_up(drawn.draw_figure(), _caption(drawn))
    assert abs(_total(drawn) - view.groups.matching.sum()) <= 5
    assert not drawn.small_groups_note(view.groups, 7)
    theirs = overlap.groupings_of(view)[other].record_labels[view.groups.population.in_records]
    if (both := (view.groups.matching & (theirs >= 0)).sum()) > 7:
        totals = table.summary.table.query("row == 'all' or column == 'all'")["patients"]
        assert totals.min(skipna=False) > 7
        assert abs(totals.iloc[-1] - both) <= 2
        assert "–" not in _cells(table)


@settings(max_examples=15)
@given(_SMALL_GROUPS, st.integers(0, 9), _AGES, st.sampled_from(["everyone", "sexes"]))
def test_all_clusters_together_are_everyone_and_no_cell_is_a_bare_dash(demo_run, sizes, seed, filters, sexes):
    view = _planted(demo_run, sizes, seed, filters, lines="together", profile=sexes)
    whole = replace(view, groups=replace(view.groups, labels=0 * view.groups.labels))
    pd.testing.assert_frame_equal(course(view).summary.table, course(whole).summary.table)
    assert view.groups.headcounts()[0] == f"{view.groups.matching.sum():,}"
    assert "–" not in np.ravel(profile_chart(view).draw_figure()["data"][0]["text"])
    assert "–" not in _cells(table_one(view))


@given(st.lists(COUNT, min_size=2, max_size=8), st.integers(1, 7))
def test_pooling_drops_nobody_and_takes_no_more_than_it_needs(sizes, few):
    sizes = np.array([*sizes, few])
    assume(sizes.sum() > 7)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    people = pd.DataFrame({"patient_id": labels.astype(str)})
    groups = Groups(Population(people, np.arange(len(labels)), [], 7), labels, ["name"] * len(sizes))
    assert groups.shown.all()
    assert groups.sizes[groups.clusters].min() > 7
    assert groups.present == np.count_nonzero(sizes)
    joined = [sizes[each] for each in groups.pool if sizes[each] > 7]
    assert joined == ([] if sizes[sizes <= 7].sum() > 7 else [sizes[sizes > 7].min()])


@pytest.mark.parametrize(
    ("sizes", "titles"),
    [
        ([400, 3], ["A+ · a, pooled with B"]),
        ([400, 2, 30, 3], ["A · a", "C+ · c, pooled with B and D"]),
        ([400, 4, 5, 30], ["A · a", "B+ · B + C, pooled", "D · d"]),
        # Were the larger one named, a pool of nine would say that the other has one patient.
        ([400, 8, 1], ["A · a", "B+ · B + C, pooled"]),
        ([400, 1, 8], ["A · a", "B+ · B + C, pooled"]),
    ],
)
def test_a_pool_keeps_a_name_only_where_it_is_mostly_that_group(sizes, titles):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    people = Population(pd.DataFrame({"patient_id": labels.astype(str)}), np.arange(len(labels)), [], 7)
    assert list(Groups(people, labels, list("abcd"[: len(sizes)])).titles.values()) == titles
