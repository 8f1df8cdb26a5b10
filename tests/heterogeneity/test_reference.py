"""Trees, silhouettes, indices, stability and intervals, against R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

from diatlas.models.clustering.validation import bootstrap_jaccard
from diatlas.models.gower import Gower
from diatlas.models.heterogeneity.indices import validity
from diatlas.models.heterogeneity.trees import (
    build_tree,
    cluster_visit,
    cut,
    match_labels,
    medoids,
    partition,
)
from diatlas.models.intervals import newcombe, wilson

REFERENCE = Path(__file__).parents[1] / "reference"
FRAME = pd.read_csv(REFERENCE / "cluster_input.csv").assign(
    group=lambda frame: pd.factorize(frame["group"])[0]
)
GOWER = Gower(dict.fromkeys(FRAME, "numeric") | {"flag": "binary", "group": "nominal"}).fit(FRAME)
ROWS = GOWER.transform(FRAME)
DISTANCES, KS = GOWER.condensed(ROWS), range(2, 7)


def expected(name):
    return json.loads((REFERENCE / f"{name}.json").read_text())


@pytest.mark.parametrize(
    ("method", "name"),
    [("ward", "sqrt_gower_ward_d2"), ("ward_d2", "gower_ward_d2"), ("average", "gower_average")],
)
def test_trees_and_their_cuts(method, name):
    tree, cuts = build_tree(DISTANCES, method), pd.read_csv(REFERENCE / "hclust_cuts.csv")
    np.testing.assert_allclose(tree[:, 2], pd.read_csv(REFERENCE / "hclust_heights.csv")[name], atol=1e-10)
    found = cut(tree, KS) if method == "average" else cluster_visit(GOWER, ROWS, 120, method, KS).labels
    assert all(adjusted_rand_score(cuts[f"{name}_k{k}"], found[k]) == 1 for k in KS)


@pytest.mark.parametrize(("count", "copies"), [(2, 1), (3, 1), (200, 1), (20, 3)])
def test_wards_tree_is_scipys_even_with_identical_patients(count, copies):
    distances = pdist(np.random.default_rng(0).normal(size=(count, 3)).repeat(copies, axis=0))
    np.testing.assert_allclose(build_tree(distances, "ward_d2"), linkage(distances, "ward"), atol=1e-12)


def test_no_tree_is_built_where_a_pair_has_no_distance():
    with pytest.raises(ValueError, match="every two patients"):
        build_tree(np.array([1, np.nan, 2]), "ward")


def test_silhouettes_and_indices():
    theirs = pd.DataFrame(expected("cluster_indices")).rename(columns={"mean_silhouette": "silhouette"})
    ours = validity(DISTANCES, partition(GOWER, ROWS, "ward_d2", KS)).drop(columns="g_plus")
    np.testing.assert_allclose(ours, theirs[ours.columns], atol=1e-10)


def test_g_plus_counts_the_discordant_pairs_of_pairs():
    distances, labels = GOWER.condensed(ROWS[:30]), np.arange(30) % 3
    together = pdist(labels[:, None]) == 0
    discordant = (distances[together][:, None] > distances[~together]).sum()
    assert validity(distances, {3: labels})["g_plus"][0] == pytest.approx(discordant / (435 * 434 / 2))


def test_medoids_cost_no_more_than_rs():
    for case in expected("pam_clara_expected")["pam_gower"]:
        centres = medoids(DISTANCES, [case["k"]])[case["k"]]
        assert squareform(DISTANCES)[centres].min(axis=0).sum() <= case["total_cost"] * 1.005


def test_stability():
    resamples = [
        np.unique(rows) for rows in pd.read_csv(REFERENCE / "clusterboot_resamples.csv").to_numpy().T
    ]
    labels = {3: pd.factorize(partition(GOWER, ROWS, "ward_d2", [3])[3])[0]}
    ours = bootstrap_jaccard(labels, lambda rows: partition(GOWER, ROWS[rows], "ward_d2", [3]), resamples)
    np.testing.assert_allclose(ours[3], expected("clusterboot_expected")["jaccard_25"], atol=1e-10)


def test_intervals_of_shares():
    for case in expected("two_by_two_expected"):
        np.testing.assert_allclose(
            wilson(case["controlled"][0], case["n"][0])[[0, 2]], case["wilson_first"], atol=1e-10
        )
    # Newcombe's own example, Stat Med 1998;17:873.
    np.testing.assert_allclose(newcombe(wilson(56, 70), wilson(48, 80)), [0.0524, 0.2, 0.3339], atol=5e-5)


@pytest.mark.parametrize(("patients", "variables"), [(0, 1), (1, 3), (513, 5), (2100, 7)])
def test_the_compiled_loop_is_the_formula_across_tiles_and_threads(patients, variables):
    rng = np.random.default_rng(patients)
    values = np.column_stack([rng.integers(4, size=patients), rng.normal(size=(patients, variables - 1))])
    frame = pd.DataFrame(np.where(rng.random(values.shape) < 0.3, np.nan, values)).add_prefix("x")
    weights = dict(zip(frame, rng.uniform(0.1, 3, variables), strict=True))
    gower = Gower(dict.fromkeys(frame, "numeric") | {"x0": "nominal"}, weights).fit(frame)
    rows = gower.transform(frame)
    square, some = gower.distances(rows, rows), slice(None, None, 40)
    parts = gower.differences(rows[some, None], rows)
    formula = np.where(np.isnan(parts).all(axis=2), np.nan, np.nansum(parts, axis=2))
    np.testing.assert_allclose(square[some], formula, atol=1e-14)
    np.testing.assert_array_equal(gower.condensed(rows), square[np.triu_indices(patients, 1)])


@given(st.integers(0, 10_000), st.integers(6, 40))
def test_a_cut_is_scipys(seed, count):
    tree = linkage(np.random.default_rng(seed).normal(size=(count, 2)), "ward")
    assert all(
        adjusted_rand_score(cut_tree(tree, k).ravel(), labels) == 1 for k, labels in cut(tree, KS).items()
    )


def test_labels_follow_their_patients_through_a_split_and_a_missed_visit():
    labels = np.array(
        [[1, 1, 1, 1, 1, 0, 0, 0], [0, 0, 0, 2, 2, 1, 1, -1], [1, 1, 1, 1, 1, -1, -1, 0]], np.int8
    )
    assert match_labels(labels).tolist() == [
        [0, 0, 0, 0, 0, 1, 1, 1],
        [0, 0, 0, 2, 2, 1, 1, -1],
        [0, 0, 0, 0, 0, -1, -1, 1],
    ]
