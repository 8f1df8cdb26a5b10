"""Outlines, projections and contrasts, against independent calculations and planted truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull, Delaunay
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from diatlas.views.outlines import MOST_CORNERS, Outline
from diatlas.views.trajectories.latent.contrast import contrast, differences, group_courses
from diatlas.views.trajectories.latent.figure import FEWEST_DOTS, MOST_DOTS, drawn_rows
from diatlas.views.trajectories.latent.labels import cluster_labels
from diatlas.views.trajectories.latent.space import LatentSpace
from tests.pages.examples import example, select

MADE = example(size=1500)
RESULT = MADE[0]
PATIENTS = RESULT.patients.set_index("patient_id")
SELECTION = select(MADE)
STAMP = SELECTION.population.space.stamp


def box(left, right, bottom=-50, top=50, projection="neighbours", stamp=STAMP):
    return "_".join(map(str, [f"{projection}-{stamp}", left, bottom, right, bottom, right, top, left, top]))


def groups_of(first, second=None, selection=SELECTION):
    return contrast(selection, *(Outline.read([each or ""], STAMP) for each in (first, second)))


def measured(name):
    return RESULT.panel[RESULT.panel[f"{name}_measured"]]


@given(st.integers(0, 10_000))
def test_an_outline_holds_what_a_triangulation_of_it_holds(seed):
    random = np.random.default_rng(seed)
    corners, places = random.normal(size=(12, 2)), random.normal(size=(300, 2))
    outline = Outline("neighbours", corners[ConvexHull(corners).vertices])
    assert (outline.holds(places) == (Delaunay(corners).find_simplex(places) >= 0)).all()


def test_an_outline_may_be_hollow_and_holds_nobody_without_a_place():
    horseshoe = Outline.read([f"neighbours-{STAMP}_0_0_3_0_3_3_2_3_2_1_1_1_1_3_0_3"], STAMP)
    places = np.array([[0.5, 2], [1.5, 2], [2.5, 2], [1.5, 0.5], [np.nan, np.nan]])
    assert horseshoe.holds(places).tolist() == [True, False, True, True, False]


@pytest.mark.parametrize(
    "text",
    [
        "",
        box(0, 1, stamp="0123abcd"),
        f"neighbours-{STAMP}_0_0_1_1",
        f"neighbours-{STAMP}_0_0_1_1_2",
        f"3d-{STAMP}_0_0_1_0_0_1",
        f"neighbours-{STAMP}_0_0_nan_0_0_1e9",
        f"neighbours-{STAMP}" + "_1_2" * (MOST_CORNERS + 1),
    ],
)
def test_what_is_no_outline_filters_nobody(text):
    assert select(MADE, {"group": [text]}).matching.all()


def test_components_and_neighbours_agree_with_scikit_learn():
    vectors = np.random.default_rng(0).normal(size=(1500, 8)) * np.arange(1, 9)
    space = LatentSpace(replace(RESULT, latent=RESULT.latent[["patient_id"]].join(pd.DataFrame(vectors))))
    reference = PCA(3).fit(vectors)
    assert space.places("3d") == pytest.approx(reference.transform(vectors), abs=1e-3)
    assert space.explained == pytest.approx(reference.explained_variance_ratio_, abs=1e-5)
    distances, rows = NearestNeighbors(n_neighbors=8).fit(vectors).kneighbors()
    assert space.nearest(5, 8)[0].tolist() == rows[5].tolist()
    assert space.nearest(5, 8)[1] == pytest.approx(distances[5], rel=1e-4)


def test_sexes_fitted_apart_lie_side_by_side_and_are_no_axis_or_neighbours():
    population = select((replace(RESULT, pairing=pd.DataFrame({"k": [3]})), MADE[1])).population
    women, across = (PATIENTS["sex"] == "female").to_numpy(), population.space.places("components")[:, 0]
    assert across[women].max() < across[~women].min()
    assert (women[population.space.nearest(0, 50)[0]] == women[0]).all()
    assert "patient.women" not in set(population.axes("components").table["measure"])


def test_an_axis_follows_what_was_planted_along_it_and_otherwise_nothing():
    found = SELECTION.population.axes("neighbours").table.query("axis == 1").set_index("measure")
    means = measured("hba1c").groupby("patient_id")["hba1c"].mean()
    assert found["correlation"]["hba1c"] == pytest.approx(means.corr(PATIENTS["x"]), abs=1e-5)
    assert found["follows"]["hba1c"] == "higher HbA1c"
    assert 3 not in set(SELECTION.population.axes("3d").table["axis"])


def test_differences_agree_with_a_plain_calculation():
    table = differences(groups_of(box(7, 50))).table
    own = table[table["group"] == "1"].set_index("measure")
    visits = measured("hba1c").groupby("patient_id")
    values = {
        "hba1c": visits["hba1c"].mean(),
        "slope.hba1c": visits.filter(lambda rows: len(rows) > 2)
        .groupby("patient_id")
        .apply(lambda rows: np.polyfit(rows["step"] / 2, rows["hba1c"], 1)[0]),
    }
    for name, value in values.items():
        sides = value.groupby(PATIENTS["x"] > 7).agg(["mean", "var"])
        assert own["value"][name] == pytest.approx(sides["mean"][True])
        assert own["difference"][name] == pytest.approx(
            sides["mean"].diff()[True] / sides["var"].mean() ** 0.5
        )
        assert own["clear"][name]
    assert own["difference"].abs().dropna().is_monotonic_decreasing
    assert {"patient", "measurement", "slope", "condition", "drug"} == set(own["role"])


def test_a_slope_changes_with_the_units_but_takes_no_offset():
    usual, si = (
        differences(groups_of(box(7, 50), selection=select(MADE, si=si))).table.query(
            "measure == 'slope.hba1c'"
        )
        for si in (False, True)
    )
    assert si["value"].tolist() == pytest.approx((10.929 * usual["value"]).tolist(), rel=1e-3)


def test_a_group_drawn_through_noise_seldom_stands_out():
    found = []
    for seed in range(20):
        x, y = np.random.default_rng(seed).uniform(size=(2, len(PATIENTS)))
        selection = select((replace(RESULT, patients=RESULT.patients.assign(x=x, y=y)), MADE[1]))
        found.append(differences(groups_of(box(0, 0.03), selection=selection)).table["clear"].any())
    assert sum(found) <= 2


def test_groups_follow_the_filters_and_the_first_keeps_those_in_both():
    groups = groups_of(box(2, 6), box(4, 9), select(MADE, {"sex": ["male"]}))
    men = PATIENTS.query("sex == 'male'")["x"]
    assert groups.sizes.tolist() == [men.between(2, 6).sum(), men.between(6, 9).sum()]
    course = group_courses(groups, groups.measures["bmi"]).table.query("cluster == '2' and years == 0")
    second = (
        measured("bmi")
        .query("step == 0")
        .set_index("patient_id")["bmi"]
        .reindex(men.index[men.between(6, 9)])
    )
    assert course["value"].item() == pytest.approx(second.mean())


def test_a_crowded_map_draws_a_sample_that_keeps_a_rare_cluster_and_more_of_a_filtered_few():
    across = np.random.default_rng(0).normal(size=300_000)
    clusters = np.repeat([0, 1, 2, 3], [200_000, 98_800, 1_000, 200])
    across[clusters == 2] = 4.0  # all in one place
    rows = drawn_rows(across, clusters)
    dots = np.bincount(clusters[rows])
    assert dots == pytest.approx([20_000, 9_880, FEWEST_DOTS, 200], rel=0.1)
    assert dots[3] == 200
    assert abs(np.corrcoef(rows, np.arange(len(rows)))[0, 1]) < 0.1

    passing = np.arange(len(across)) % 20 == 0
    filtered = drawn_rows(across, np.where(passing, clusters, -1))
    assert passing[filtered].sum() == passing.sum()
    assert (~passing[filtered]).sum() == pytest.approx(0.95 * MOST_DOTS, rel=0.05)
    assert len(drawn_rows(across[:MOST_DOTS], clusters[:MOST_DOTS])) == MOST_DOTS


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_crowded_clusters_letter_stays_on_its_own_island(dimensions):
    """C lies close to B, and a third of it in a tight knot within A, where there is room for a label."""
    random = np.random.default_rng(0)
    islands = [(0, 0, 2, 3000), (20, 0, 1, 1000), (23.5, 0, 1, 200), (0, 3.5, 0.1, 100), (10, 20, 1, 300)]
    places = np.vstack([random.normal([x, y, 0], sd, (size, 3)) for x, y, sd, size in islands])[
        :, :dimensions
    ]
    marks = np.repeat([*"ABCCD"], [each[-1] for each in islands])
    places[(marks == "A") & (random.random(len(marks)) < 0.1), :2] = 0, 3.5
    members = {mark: np.flatnonzero(marks == mark) for mark in "ABCD"}
    ends = np.array([places.min(axis=0), places.max(axis=0)])
    labels = cluster_labels(places, members, {mark: f"{mark} · Name" for mark in members}, ends)
    letters = {each["text"]: (each["x"], each["y"]) for each in labels}
    for mark, (x, y, sd, _) in zip("ABCD", [*islands[:3], islands[4]], strict=True):
        assert np.hypot(letters[mark][0] - x, letters[mark][1] - y) < 2 * sd
