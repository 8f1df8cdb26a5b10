import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.impute import KNNImputer
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier

from diatlas.models.imputation.neighbours import NeighbourImputer
from diatlas.models.treatment.margin import margin_loss
from diatlas.models.treatment.nearest import nearest
from diatlas.models.treatment.performance import DecisionSample, f1, votes
from diatlas.models.treatment.settings import TreatmentSettings
from diatlas.models.treatment.similarity import ALPHAS, learn_similarity
from diatlas.records.vocabulary.standard import standard_vocabulary
from tests.planted.decisions import plant, with_bystanders


def learn(decisions, features, **settings):
    return learn_similarity(decisions, features, standard_vocabulary(), TreatmentSettings(**settings))


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(1)
    decisions, features, _ = plant(2500, rng)
    features = with_bystanders(features, 16, rng)
    for name, share in {"age": 0.1, "bmi": 0.3}.items():
        features[name] = features[name].mask(rng.random(len(features)) < share)
    return decisions, features


@given(st.integers(0, 10**6), st.integers(1, 3), st.floats(0, 0.3), st.sampled_from([1e-3, 1, 1e4]))
def test_imputation_gives_the_values_of_scikit_learn(seed, neighbours, missing, scale):
    rng = np.random.default_rng(seed)
    x = scale * (rng.normal(size=(200, 6)) * [1, 1, 5, 0.2, 1, 1] + [0, 30, 0, 0, 0, 0])
    x[3:, 1:][rng.random((197, 5)) < missing] = np.nan
    x[-1] = np.nan
    expected = KNNImputer(n_neighbors=neighbours).fit(x[:60]).transform(x)
    np.testing.assert_allclose(NeighbourImputer(neighbours).fit(x[:60]).transform(x), expected)


def test_the_margin_loss_is_the_published_sum():
    rng = np.random.default_rng(0)
    near, far, weights = rng.random((3, 20, 4)), 2 * rng.random((5, 20, 4)), rng.random(4)

    def published(weights):
        pushes = sum(np.maximum(1 + j @ weights - k @ weights, 0).sum() for j in near for k in far)
        return ((near @ weights).sum() + pushes) / 2 / 60

    loss, gradient = margin_loss(weights, near, far)
    assert loss == pytest.approx(published(weights))
    np.testing.assert_allclose(gradient, approx_fprime(weights, published), atol=1e-5)


def test_votes_and_f1_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(size=(300, 3)), rng.random(300) < 0.4, np.array([4, 1, 0.0])
    chances = votes(DecisionSample(x[:200], y[:200], None), x[200:], weights, 7)[:, :, 4]
    for ours, kind in zip(chances, ("uniform", "distance"), strict=True):
        peer = KNeighborsClassifier(5, weights=kind).fit(x[:200] * [2, 1, 0], y[:200])
        np.testing.assert_allclose(ours, peer.predict_proba(x[200:] * [2, 1, 0])[:, 1])
        assert f1(y[200:], ours > 0.5) == pytest.approx(f1_score(y[200:], ours > 0.5))


def test_the_metric_finds_what_matters_without_seeing_the_scoring_patients(planted):
    decisions, features = planted
    learned = learn(decisions, features)
    selection, scores = learned.selection, learned.performance.set_index("model")
    assert {"age", "flag.age"} & set(learned.metric.scales)
    assert selection["weight"].idxmax() == "hba1c"
    assert selection["weight"].filter(like="other").sum() < 0.1
    assert np.isnan(selection["chosen"]["bmi"])  # known at under 80%
    assert not np.isnan(learned.points).any()
    assert scores["auc"]["learned"] > max(0.65, scores["auc"]["euclidean"] - 0.01)
    assert scores["brier"]["learned"] < scores["brier"]["prevalence"]

    training = decisions.assign(training=learned.training).groupby("patient_id")["training"]
    assert (training.nunique() == 1).all()
    assert learned.training.mean() == pytest.approx(0.3, abs=0.005)
    assert np.ptp(decisions["controlled"].groupby(learned.training).mean()) < 0.01
    disturbed = features.copy()
    disturbed.loc[~learned.training] *= 3
    assert learn(decisions, disturbed).metric == learned.metric


def test_outcomes_that_belong_to_patients_alone_cannot_be_foretold(planted):
    decisions, features = planted
    own = np.random.default_rng(2).random(2500) < 0.5
    outcomes = decisions.assign(controlled=own[decisions["patient_id"].cat.codes].astype(float))
    outcomes["outcome"] = 7.6 - outcomes["controlled"]
    scores = learn(outcomes, features, selection_fits=20).performance
    assert list(scores["auc"]) == pytest.approx([0.5] * 4, abs=0.035)


def test_the_papers_searches_choose_from_its_grids(planted):
    decisions, features = (each[:1800] for each in planted)
    learned = learn(decisions, features, search=True, selection_fits=20)
    tuning, size = learned.metric.tuning, decisions["controlled"][learned.training].count()
    assert np.isclose(ALPHAS, tuning["penalty"] * size).any()
    assert tuning["neighbours"] in range(2, 8)
    assert tuning["voters"] in range(3, 31)
    assert learned.performance["auc"][0] > 0.57


@pytest.mark.parametrize(("rows", "columns", "count"), [(700, 1, 30), (700, 6, 30), (256, 4, 5), (9, 5, 9)])
def test_the_nearest_are_those_of_a_full_search_and_ties_go_to_the_earlier(rows, columns, count):
    rng = np.random.default_rng(0)
    known, queries = rng.integers(-4, 5, (rows, columns)) * 1.0, rng.integers(-7, 8, (60, columns)) * 1.0
    every = np.sqrt(((queries[:, None] - known) ** 2).sum(axis=2))
    distances, found = nearest(known, queries, count)
    np.testing.assert_array_equal(found, every.argsort(axis=1, kind="stable")[:, :count])
    np.testing.assert_array_equal(distances, np.sort(every)[:, :count])
