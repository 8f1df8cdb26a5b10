"""The checks that every fitted step passes."""

import importlib
import pkgutil
from copy import deepcopy

import numpy as np
import pytest

import diatlas.models
from diatlas.models.cgm.factors import Factors
from diatlas.models.clustering.discriminant import Discriminant
from diatlas.models.clustering.space import Space
from diatlas.models.diagnosis.centres import SexCentres
from diatlas.models.estimator import Estimator
from diatlas.models.imputation.gaussian import GaussianImputer
from diatlas.models.imputation.irmi import Irmi
from diatlas.models.imputation.mixed import MixedModel
from diatlas.models.imputation.neighbours import NeighbourImputer
from diatlas.models.insulin.model import ApplicabilityDomain, FollowUpRegression, Preprocessor
from diatlas.models.neighbour_map import NeighbourMap
from diatlas.models.response.basis import FeatureBasis
from diatlas.models.response.features import StartFeature
from diatlas.models.response.model import OutcomeModel
from diatlas.models.response.weighting import PrescribingModel
from diatlas.models.trajectories.encoding.autoencoder import Autoencoder
from diatlas.models.trajectories.encoding.course import CourseModel
from diatlas.models.trajectories.encoding.course_encoder import CourseEncoder
from diatlas.models.trajectories.encoding.episodes import EpisodeEncoder
from diatlas.models.trajectories.encoding.inputs import PublishedInputs
from diatlas.models.trajectories.encoding.states import FlagStates
from diatlas.models.trajectories.imputation import Imputer
from diatlas.models.trajectories.scaling import Scaler
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.models.treatment.margin import LargeMargin
from diatlas.records.vocabulary.terms import Variable

NO = (False,) * 10
BRIEF = TrajectorySettings(training_steps=10)
BASIS = FeatureBasis(
    [StartFeature(variable=Variable(name=name, label=name), role="modifier") for name in "ab"]
)
TERMS = deepcopy(BASIS).fit(np.eye(2)).terms


def both(panel):
    return panel.scaled, panel.completed


def first(panel):
    return panel.completed[:, 0]


def glucose_features(panel):
    return [np.exp(np.hstack([first(panel), panel.completed[:, 1, :5]]).astype(float) / 5)]


def starts(panel):
    return [deepcopy(BASIS).fit(first(panel)[:, :2]).transform(first(panel)[:, :2]), panel.scaled.lengths % 2]


def find_estimators():
    """Every subclass of `Estimator` in `models`."""
    for module in pkgutil.walk_packages(diatlas.models.__path__, "diatlas.models."):
        if not module.name.endswith(".objective"):  # it holds only TensorFlow's graph, and is slow to load
            importlib.import_module(module.name)
    found = Estimator.__subclasses__()
    for each in found:
        found += each.__subclasses__()
    return sorted({each for each in found if each.__module__.startswith("diatlas.")}, key=str)


# The estimator, what it is fitted to, how many of those arguments it is applied to, and by which method.
EXAMPLES = [
    (Scaler(NO, NO), lambda p: [p.recorded], 1, "transform"),
    (Imputer(), lambda p: [p.scaled], 1, "transform"),
    (Irmi(), lambda p: [p.scaled.values[:, 0]], 1, "transform"),
    (MixedModel(), lambda p: [first(p)[:, 1:], first(p)[:, 0], np.arange(len(first(p))) // 3], 1, "predict"),
    (NeighbourImputer(), lambda p: [p.scaled.values[:, 0]], 1, "transform"),
    (LargeMargin(), lambda p: [first(p), first(p)[:, 0] > 0, np.arange(len(first(p)))], 1, "transform"),
    (Preprocessor(NO, 10), lambda p: [p.scaled.values[:, 0]], 1, "transform"),
    (FollowUpRegression(), lambda p: [first(p), *np.exp(first(p)[:, :2].T / 5)], 2, "predict"),
    (ApplicabilityDomain(), lambda p: [first(p)], 1, "unusual"),
    (CourseModel(), lambda p: [p.scaled.values[:, :, 0]], 1, "transform"),
    (GaussianImputer(), lambda p: [p.scaled.values[:, 0]], 1, "transform"),
    (EpisodeEncoder(BRIEF), lambda p: [p.scaled.values[:, :, 0]], 1, "transform"),
    (CourseEncoder(BRIEF, NO), both, 2, "space"),
    (PublishedInputs(), both, 2, "transform"),
    (FlagStates(NO), lambda p: [p.scaled], 1, "transform"),
    (Autoencoder(BRIEF, NO), both, 2, "space"),
    (NeighbourMap(), lambda p: [first(p).astype(float)], 1, "transform"),
    (
        Discriminant(2),
        lambda p: [Space(first(p), p.scaled.flags[:, 0]), p.scaled.lengths % 2],
        1,
        "predict_proba",
    ),
    (BASIS, lambda p: [p.scaled.values[:, 0, :2]], 1, "transform"),
    (PrescribingModel(TERMS), starts, 1, "predict_proba"),
    (OutcomeModel(TERMS, 2), lambda p: [*starts(p), first(p)[:, 2]], 1, "predict"),
    (SexCentres(3, 5), lambda p: [first(p).astype(float), p.scaled.lengths % 2], 2, "predict"),
    (Factors(), glucose_features, 1, "transform"),
]


@pytest.mark.parametrize("kind", find_estimators(), ids=lambda kind: kind.__name__)
def test_a_step_refits_restores_and_applies_to_a_subset_alike(panel, kind):
    examples = {type(example[0]): example for example in EXAMPLES}
    assert kind in examples, f"Add an example of {kind.__name__} to EXAMPLES."
    estimator, arguments, used, method = examples[kind]
    arguments = arguments(panel)

    def apply(model, rows):
        result = getattr(model, method)(*(argument[rows] for argument in arguments[:used]))
        if isinstance(result, Space):
            return result.joined()
        return np.column_stack(result) if isinstance(result, tuple) else result

    fitted, everyone, some = (
        deepcopy(estimator).fit(*arguments),
        np.arange(len(arguments[0])),
        np.array([17, 3, 40]),
    )
    expected = apply(fitted, everyone)
    np.testing.assert_array_equal(apply(deepcopy(estimator).fit(*arguments), everyone), expected)
    assert all(array.dtype.kind in "biuf" for array in fitted.state().values())
    np.testing.assert_array_equal(apply(deepcopy(estimator).restore(fitted.state()), everyone), expected)
    np.testing.assert_allclose(apply(fitted, some), expected[some], atol=1e-4)
