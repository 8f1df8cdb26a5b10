import numpy as np
import pytest

from diatlas.models.trajectories.encoding import objective
from diatlas.models.trajectories.encoding.episodes import CODE_SCALE, episode_loss
from diatlas.models.trajectories.encoding.kernel import SubsetKernel
from diatlas.models.trajectories.encoding.network import Architecture, encode
from diatlas.models.trajectories.encoding.training import train

tf = objective.tf  # as that module sets it up
ARCHITECTURE = Architecture(channels=5, encoder_units=6, decoder_units=7, latent_units=4)


@pytest.fixture(scope="module")
def batch():
    rng = np.random.default_rng(0)
    series, lengths = rng.normal(size=(20, 8, 5)).astype(np.float32), rng.integers(1, 9, 20, np.int32)
    kernel = SubsetKernel().fit(series, lengths, np.arange(5))
    return 2 * ARCHITECTURE.initial(rng), series, lengths, kernel


def evaluate(vector, series, lengths, kernel, weight=0.4):
    graph = objective.published_loss(ARCHITECTURE)
    return [
        tensor.numpy()
        for tensor in graph(vector, series, lengths, kernel.block(series, lengths), np.float32(weight))
    ]


def test_the_compiled_encoder_agrees_with_tensorflow(batch):
    vector, series, lengths, _ = batch
    weights = ARCHITECTURE.unpack(vector)
    expected = objective.encode(
        {name[:-1]: each for name, each in weights.items()}, series.transpose(1, 0, 2), lengths
    )
    np.testing.assert_allclose(encode(weights, series, lengths), expected, atol=1e-5)


@pytest.mark.parametrize(("units", "steps", "size"), [(16, 10, 1), (2, 2, 1), (5, 7, 8)])
def test_the_episode_loss_and_its_gradient_agree_with_tensorflow(units, steps, size):
    rng, architecture = np.random.default_rng(1), Architecture(2, units, 0, 1)
    vector, series = size * architecture.initial(rng), rng.normal(size=(21, steps, 2)).astype("f4")
    episodes, shapes = rng.normal(size=(2, 21, steps)).astype("f4")
    kernel, centring = np.corrcoef(rng.normal(size=(9, 4))).astype("f4"), np.eye(9, dtype="f4") - 1 / 9
    weights = {name[:-1]: tf.Variable(each) for name, each in architecture.unpack(vector).items()}
    with tf.GradientTape() as tape:
        code = CODE_SCALE * objective.encode(weights, series.transpose(1, 0, 2), np.full(21, steps, "i4"))
        products = centring @ (code[:9] @ tf.transpose(code[:9])) @ centring
        gap = tf.math.l2_normalize(products) - tf.math.l2_normalize(centring @ kernel @ centring)
        expected = tf.reduce_sum((code * shapes - episodes) ** 2) / (shapes**2).sum() + 0.35 * tf.norm(gap)
    slopes = np.concatenate([np.ravel(each) for each in tape.gradient(expected, list(weights.values()))])
    loss, gradient = episode_loss(architecture, vector, series, episodes, shapes, kernel, np.float32(0.35))
    assert loss == pytest.approx(float(expected), rel=1e-4)
    assert gradient.dtype == np.float32
    np.testing.assert_allclose(gradient, slopes, atol=2e-4 * np.abs(slopes).max())


@pytest.mark.parametrize("name", ARCHITECTURE.shapes())
def test_the_gradient_is_the_slope_of_the_loss(batch, name):
    vector, *rest = batch
    gradient, direction = evaluate(vector, *rest)[1], np.zeros_like(vector)
    ARCHITECTURE.unpack(direction)[f"{name}_"][:] = ARCHITECTURE.unpack(gradient)[f"{name}_"]
    direction /= np.linalg.norm(direction)
    rise = evaluate(vector + 0.01 * direction, *rest)[0] - evaluate(vector - 0.01 * direction, *rest)[0]
    assert rise / 0.02 == pytest.approx(gradient @ direction, rel=0.02)


def test_padding_reaches_neither_the_latent_vector_nor_the_loss(batch):
    vector, series, lengths, kernel = batch
    other = np.where((np.arange(8) >= lengths[:, None])[:, :, None], np.float32(9), series)
    weights = ARCHITECTURE.unpack(vector)
    np.testing.assert_allclose(encode(weights, other, lengths), encode(weights, series, lengths), atol=1e-6)
    assert evaluate(vector, other, lengths, kernel)[0] == pytest.approx(evaluate(*batch)[0], abs=1e-6)


def test_the_alignment_term_is_the_distance_between_normalised_kernels(batch):
    vector, series, lengths, kernel = batch
    latent = encode(ARCHITECTURE.unpack(vector), series, lengths)
    ours, target = latent @ latent.T, kernel.block(series, lengths)
    expected = np.linalg.norm(ours / np.linalg.norm(ours) - target / np.linalg.norm(target))
    assert evaluate(*batch, weight=1)[0] - evaluate(*batch, weight=0)[0] == pytest.approx(expected, abs=1e-4)


def test_training_stops_once_held_out_patients_stop_improving(batch):
    _, series, lengths, kernel = batch
    learned, held_out = (
        (series[rows], lengths[rows], kernel.block(series[rows], lengths[rows]), np.float32(0.35))
        for rows in np.split(np.arange(20), [15])
    )
    graph, rng, points = objective.published_loss(ARCHITECTURE), np.random.default_rng(0), []
    train(
        graph,
        ARCHITECTURE,
        lambda: learned,
        [held_out],
        rate=0.01,
        steps=5_000,
        rng=rng,
        report=points.append,
    )
    assert points[-1]["step"] < 1_000
    assert points[-1]["training"] < points[0]["training"]
