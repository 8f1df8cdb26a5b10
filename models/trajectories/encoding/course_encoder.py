"""The default method's points: each variable's level, slope, bend, variability and passing change.

They come from measured values alone. What a patient lacks is expected from the rest of their record.
"""

from typing import Self

import numpy as np

from diatlas.models.analysis import Array, State
from diatlas.models.clustering.phenotypes import flag_shares
from diatlas.models.clustering.space import Space, SpaceLayout
from diatlas.models.clustering.standouts import Standouts
from diatlas.models.estimator import Estimator, nest, unnest
from diatlas.models.imputation.gaussian import GaussianImputer
from diatlas.models.trajectories.encoding.course import CourseModel
from diatlas.models.trajectories.encoding.episodes import EpisodeEncoder
from diatlas.models.trajectories.encoding.states import FlagStates
from diatlas.models.trajectories.encoding.training import Report, Watch
from diatlas.models.trajectories.series import TimeSeries
from diatlas.models.trajectories.settings import TrajectorySettings
from diatlas.records.threads import in_threads

MOST_TRAINING_PATIENTS = 30_000
MOST_FOR_COVARIANCE = 6_000
FEW_PATIENTS = 1_200  # for whom threads would mostly wait for Python's lock
ASPECTS = ("level", "slope", "bend", "variability", "passing")
FEWEST_MEASURES = np.array([1, 2, 3, 3, 3])
WEIGHTS = np.array([1, 0.6, 0.3, 0.3, 0.3])
FEWEST_PATIENTS = 10
SMALLEST_SPREAD = 0.22
"""The least that a cluster is assumed to vary in any direction, in SDs of a coordinate."""
UNHEEDED = 0.1
# In the latent space, in SDs of a level: the spread along a line that has a shoulder, and a flag's size.
STRETCH, PHENOTYPE_FLAG, OTHER_FLAG = 3.0, 4.0, 0.7
DEFINING_ON_MAP = 0.6  # the range of a flag's share among the phenotypes


class CourseEncoder(Estimator):
    """Turns standardised series into the space that is clustered, and into latent vectors."""

    reads_imputed = False

    def __init__(
        self, settings: TrajectorySettings, discrete: tuple[bool, ...] = (), conditions: int = 0
    ) -> None:
        self.settings = settings
        self.discrete = discrete
        self.conditions = conditions

    def fit(
        self,
        series: TimeSeries,
        completed: Array,
        report: Report = lambda point: None,
        watch: Watch | None = None,
    ) -> Self:
        series = series[
            np.random.default_rng(self.settings.seed).permutation(len(series))[:MOST_TRAINING_PATIENTS]
        ]
        self.variables_ = np.flatnonzero(~np.array(self.discrete))
        models = {f"course{one}": CourseModel().fit(series.values[:, :, one]) for one in self.variables_}
        residuals = np.concatenate(
            [np.zeros((2, series.values.shape[1]))]
            + [
                model.residuals(series.values[:, :, one])
                for one, model in zip(self.variables_, models.values(), strict=True)
            ]
        )
        enough = np.isfinite(residuals).sum(axis=1) >= min(FEWEST_MEASURES[-1], residuals.shape[1])
        steps = models | {"states": FlagStates(self.discrete).fit(series)}
        self.restore(nest({name: step.state() for name, step in steps.items()}))
        episodes = EpisodeEncoder(self.settings).fit(residuals[enough], report, watch)
        self.restore(nest({"episodes": episodes.state()}))

        table = np.ma.masked_invalid(self._aspects(series[np.arange(len(series)) < MOST_FOR_COVARIANCE]))
        self.kept_ = np.flatnonzero(
            (table.count(axis=0) >= FEWEST_PATIENTS) & (table.std(axis=0).filled(0) > 1e-4)
        )
        table = table[:, self.kept_]
        self.mean_, self.sd_ = table.mean(axis=0).filled(0), table.std(axis=0).filled(1)
        self.scale_ = np.full(len(self.kept_), 1 / SMALLEST_SPREAD)
        gaps = GaussianImputer().fit((table.filled(np.nan) - self.mean_) / self.sd_)
        return self.restore(nest({"gaps": gaps.state()}))

    def draft(self, series: TimeSeries, completed: Array, weights: State) -> Array:
        """Rough latent vectors during `fit`, from the weights so far. What is lacking counts as average."""
        table = np.ma.masked_invalid(self._aspects(series, EpisodeEncoder(self.settings).drafted(weights)))
        scores = ((table - table.mean(axis=0)) / table.std(axis=0)).filled(0)
        flags = np.hsplit(self._states().transform(series), 2)[0]
        return np.hstack([scores * np.tile(WEIGHTS, len(self.variables_)), OTHER_FLAG * flags])

    def keep(self, view: Array) -> None:
        """Shrinks the other coordinates to well under the smallest spread, so that no cluster heeds them."""
        self.scale_ = np.where(np.isin(np.arange(len(self.kept_)), view), 1 / SMALLEST_SPREAD, UNHEEDED)

    def fit_latent(self, space: Space, found: Standouts) -> None:
        """Learns the latent vectors: the leading axes, with any line that has a shoulder stretched.

        Among fifty coordinates, one that sets a group apart would hardly change who is near whom. Stretching
        is linear, so it shows a gap and cannot make one.
        """
        coordinates, flags = len(self.kept_), space.states.shape[1] // 2
        scaling = np.zeros((coordinates + 2 * flags, coordinates + flags + found.lines.shape[1]))
        scaling[:coordinates, :coordinates] = np.diag(self.layout.weight / self.scale_)
        scaling[:coordinates, coordinates + flags :] = STRETCH * found.lines
        defining = bool(found.phenotypes) & (
            np.ptp(flag_shares(space, found.members), axis=0) >= DEFINING_ON_MAP
        )
        half = np.diag(np.where(defining, PHENOTYPE_FLAG, OTHER_FLAG) / 2)
        scaling[coordinates:, coordinates : coordinates + flags] = np.vstack([half, -half])
        points = space.joined() @ scaling
        axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))[1][:, ::-1][
            :, : self.settings.network.latent_units
        ]
        axes = np.pad(axes, [(0, 0), (0, max(2 - axes.shape[1], 0))])
        self.centre_, self.projection_ = space.joined().mean(axis=0), (scaling @ axes).astype(np.float32)

    @property
    def layout(self) -> SpaceLayout:
        variable, aspect = np.divmod(self.kept_, len(ASPECTS))
        passing = tuple(np.flatnonzero(aspect == ASPECTS.index("passing")).tolist())
        conditions = self._states().conditions(self.conditions)
        return SpaceLayout(self.variables_[variable], WEIGHTS[aspect], conditions, passing)

    def space(self, series: TimeSeries, completed: Array, rng: np.random.Generator | None = None) -> Space:
        """The points to cluster. Given `rng`, what a patient lacks is drawn at random, as a search needs."""
        table = (self._aspects(series)[:, self.kept_] - self.mean_) / self.sd_
        filled = GaussianImputer().restore(unnest(self.state(), "gaps")).transform(table, rng)
        return Space((filled * self.scale_).astype(np.float32), self._states().transform(series))

    def latent(self, series: TimeSeries, completed: Array, space: Space) -> Array:
        return np.asarray((space.joined() - self.centre_) @ self.projection_)

    def passing(self, space: Space) -> Array:
        """Each variable's standardised passing change, as `[patient, variable]`, or NaN if it has none."""
        own = list(self.layout.optional)
        scores = np.full((len(space), len(self.discrete)), np.nan, np.float32)
        scores[:, self.layout.variable[own]] = space.coordinates[:, own] / self.scale_[own]
        return scores

    def _states(self) -> FlagStates:
        return FlagStates(self.discrete).restore(unnest(self.state(), "states"))

    def _aspects(self, series: TimeSeries, episodes: EpisodeEncoder | None = None) -> Array:
        """Each variable's `ASPECTS` side by side, with NaN where it has too few measures."""
        state = self.state()
        episodes = episodes or EpisodeEncoder(self.settings).restore(unnest(state, "episodes"))
        table = np.full((len(series), len(self.variables_), len(ASPECTS)), np.nan)

        def fill(column: int) -> None:
            one = self.variables_[column]
            values, model = series.values[:, :, one], CourseModel().restore(unnest(state, f"course{one}"))
            known = np.isfinite(values).sum(axis=1, keepdims=True) >= FEWEST_MEASURES
            table[:, column, :-1] = model.aspects(values)
            if known[:, -1].any():
                table[known[:, -1], column, -1] = episodes.transform(model.residuals(values[known[:, -1]]))
            table[:, column][~known] = np.nan

        list((in_threads if len(series) > FEW_PATIENTS else map)(fill, range(len(self.variables_))))
        return table.reshape(len(series), -1)
