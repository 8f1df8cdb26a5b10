"""No mean, SD, interval or quartile singles out the few who differ from a value that the rest share."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diatlas.views.disclosure.gate import Gate
from diatlas.views.disclosure.small_groups import FEW_DIFFER, GIVES_AWAY
from diatlas.views.disclosure.ties import singled_out, singled_out_by_cell, singled_out_in_many
from diatlas.views.groups import Groups, Population
from diatlas.views.measures import patient_measure
from diatlas.views.table_one.release import release_statistics
from diatlas.views.table_one.statistics import profile
from diatlas.views.trajectories.courses import courses
from tests.pages.examples import example, select

LIMIT = 7
VARIED = list(np.linspace(1, 4, 40))


def described(*clusters, statistic="mean"):
    values = np.concatenate(clusters).astype(float)
    measure = patient_measure("follow_up", "Follow-up", statistic, values)
    rows = np.arange(len(values))
    population = Population(pd.DataFrame({"patient_id": rows.astype(str)}), rows, [measure], LIMIT)
    labels = np.repeat(np.arange(len(clusters)), [*map(len, clusters)])
    return profile(Groups(population, labels, ["name"] * len(clusters)), [measure]).table


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([8, 1], 1),
        ([9], 0),
        ([500, 1, 1, 1], 3),
        ([40, 30], 30),
        ([40, 30, 2], 2),
        ([40, 30, 20], 20),
        ([2, 2, 1, 1, 1, 1, 1], 9),
        ([1] * 8, 8),
    ],
)
def test_those_who_lack_the_shared_values_are_counted(counts, expected):
    values = np.append(np.repeat(np.arange(len(counts)), counts), [np.nan] * 5)
    assert singled_out(values, np.arange(len(values)), LIMIT) == expected


def test_one_short_follow_up_in_nine_is_in_neither_the_page_nor_the_report():
    table = described(VARIED, VARIED[::2], [5] * 8 + [1.5])
    assert table["withheld"].tolist() == ["", "", FEW_DIFFER, GIVES_AWAY]
    assert table["patients"].tolist() == [40, 20, 9, 69]
    for shown in (table, release_statistics(Gate(), table).table):
        assert shown[["value", "sd", "difference"]][2:].isna().all(axis=None)
    # The others' differences are the same whatever that one value is.
    pd.testing.assert_frame_equal(table, described(VARIED, VARIED[::2], [5] * 8 + [0.5]))
    assert table["difference"][:2].notna().all()


def test_quartiles_stay_where_they_are_all_the_shared_value():
    table = described([5] * 30 + [1], [5] * 6 + [1, 2, 3], statistic="median")
    assert table["withheld"][:2].tolist() == ["", FEW_DIFFER]


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.integers(8, 30), st.lists(st.sampled_from([0.5, 1.5, 2, 3, 4.5]), max_size=12)),
        min_size=1,
        max_size=4,
    )
)
def test_no_mean_that_is_shown_or_follows_by_subtraction_is_about_a_few(made):
    clusters = [[5.0] * usual + others for usual, others in made]
    shown = described(*clusters)["value"].notna().tolist()
    known = [own for own, each in zip(clusters, shown, strict=False) if each]
    if shown[-1]:
        known.append([value for own, each in zip(clusters, shown, strict=False) if not each for value in own])
    for values in known:
        counts = Counter(values)
        assert not 0 < len(values) - counts[5.0] <= LIMIT


@pytest.mark.parametrize("median", [False, True])
def test_a_course_withholds_the_point_at_which_a_few_differ(median):
    result, people = example(size=60, ks=(1, 1), variables=("bmi",))
    panel = result.panel.assign(bmi_measured=True, bmi=np.linspace(20, 40, len(result.panel)))
    first = np.flatnonzero(panel["step"] == 0)
    panel.loc[first, ["bmi", "bmi_measured"]] = 30.0, False
    panel.loc[first[:9], ["bmi", "bmi_measured"]] = [
        [value, True] for value in [30.0] * 6 + [41.0, 42.0, 43.0]
    ]
    result = replace(result, panel=panel, labels=result.labels[:60], clusters=result.clusters[:1])
    selection = select((result, people))
    table = courses(selection, [selection.population.measures["bmi"]], "study", median=median).table
    assert table["withheld"].tolist() == [FEW_DIFFER, "", "", "", "", ""]
    assert table.loc[0, ["value", "low", "high"]].isna().all()
    assert table["patients"][0] == 9


def test_cells_that_are_counted_together_agree_with_the_rule():
    def by_the_rule(values):
        found = left = len(values)
        for at, (_, patients) in enumerate(Counter(values).most_common(2)):
            left -= patients
            if left <= patients and (left or not at):
                found = left
        return found

    random = np.random.default_rng(0)
    cells = random.integers(400, size=2000)  # some are empty
    values = random.choice([0.0, -0.0, -1.5, 2.0, 7.0], len(cells), p=[0.3, 0.3, 0.25, 0.1, 0.05])
    expected = [by_the_rule(values[cells == cell].tolist()) for cell in range(402)]
    assert singled_out_by_cell(values, cells, 402).tolist() == expected


def test_a_glance_at_many_patients_misses_no_cell_with_a_few_who_differ():
    rng = np.random.default_rng(0)
    own = [
        rng.normal(size=60_000),
        np.repeat([1, 2, 3], [30_000, 9_000, 3]),
        np.repeat([1, 2], [20_000, 5]),
        [4],
    ]
    order, sizes = rng.permutation(sum(map(len, own))), np.array([*map(len, own), 0])
    values, cells = np.concatenate(own)[order], np.repeat(np.arange(5), sizes)[order]
    assert singled_out_in_many(values, cells, sizes, LIMIT).tolist() == [60_000, 3, 5, 0, 0]


@pytest.mark.parametrize("clock", ["study", "duration"])
@pytest.mark.parametrize("median", [False, True])
def test_a_long_series_that_is_taken_in_parts_gives_the_same_courses(monkeypatch, clock, median):
    selection = select(example()).filtered({"sex": ["female"]})
    every = selection.population.with_role("measurement", "condition", "drug")
    whole = courses(selection, every, clock, median=median).table
    monkeypatch.setattr("diatlas.views.measures.LONG", 10)
    pd.testing.assert_frame_equal(
        courses(selection, every, clock, median=median).table, whole, check_exact=True
    )
