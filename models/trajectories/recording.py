"""Asks whether a group comes from how patients were recorded, and notes what else goes with a cluster."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

from diatlas.models.analysis import Array
from diatlas.models.clustering.offsets import KEPT, OFFSET_CAUSE, level_codes, own_columns, without_offsets
from diatlas.models.clustering.pursuit import whiten
from diatlas.models.clustering.shoulder import find_shoulder
from diatlas.models.clustering.space import Space
from diatlas.models.trajectories.calendar_step import find_step
from diatlas.models.trajectories.cohort import months_after
from diatlas.models.trajectories.panel import TrajectoryPanel
from diatlas.models.trajectories.stratum import Embedding, Stratum
from diatlas.records.tables import Records

LEADING_VARIABLES, COMPARABLE = 3, 0.6
"""So many variables are examined, if they set the group apart by this share of what the first does."""
OFTEN_COPIED, TIMES_AS_OFTEN = 0.5, 2.0
# A note needs these ratios to the other clusters, and so small a chance.
COMMONER, TESTED_MORE, UNLIKELY = 2.0, 1.3, 1e-5
FEWEST_NOTED = 11
FEWEST_RESULTS = 2


@dataclass(frozen=True)
class Recording:
    """How the eligible patients, who are `rows` of the records, were recorded in their windows."""

    records: Records
    rows: Array
    panel: TrajectoryPanel
    months: int

    def artefacts(self, stratum: Stratum, embedding: Embedding) -> dict[int, str]:
        """The cause, in words, of each group that a way of recording explains."""
        space, labels = embedding.drawn, embedding.found.members.argmax(axis=0)
        patients, causes = stratum.rows[stratum.searched], {}
        sizes = np.bincount(labels, minlength=len(embedding.found.members))
        for group in np.flatnonzero(sizes) if (sizes > 0).sum() > 1 else ():
            largest_other = np.where(np.arange(len(sizes)) == group, 0, sizes).argmax()
            pair = np.flatnonzero(np.isin(labels, [group, largest_other]))
            variables = _leading(
                space.coordinates[pair], labels[pair] == group, embedding.encoder.layout.variable
            )
            if stratum.settings.method == "published":  # whose coordinates belong to no one variable
                variables = list(np.flatnonzero(~np.array(stratum.discrete)))
            else:  # a site's offset cannot reach those who never had the test
                measured = np.isfinite(self.panel.recorded.values[patients[pair]][:, :, variables[:1]])
                pair = pair[measured.sum(axis=(1, 2)) >= min(FEWEST_RESULTS, measured.shape[1])]
            found = self._causes(space[pair], patients[pair], labels[pair] == group, variables)
            if group != embedding.found.main_body() and (cause := next(found, "")):
                causes[int(group)] = cause
        return causes

    def notes(self, labels: Array, k: int) -> list[str]:
        """For each cluster, what it shares with the extract's own columns and with being tested."""
        return [" ".join(self._associations(labels == cluster)) for cluster in range(k)]

    def _causes(self, space: Space, patients: Array, inside: Array, variables: list[int]) -> Iterator[str]:
        if inside.all() or not inside.any():
            return
        white, matrix = whiten(space.coordinates)
        smaller = inside if inside.mean() <= 0.5 else ~inside
        line = matrix @ ((smaller - smaller.mean()) @ white)
        evidence = find_shoulder(space.coordinates @ line, smaller.astype(float)).evidence
        if evidence <= 1:  # a phenotype, which rests on diagnoses
            return
        for variable in variables:
            name = self.panel.features.variables[variable]
            patient, dates, values = self._results(name, patients)
            label, own = self.records.vocabulary.label(name), inside[patient]
            follows = patient[1:] == patient[:-1]
            mine, others = ((values[1:] == values[:-1])[follows & each[1:]] for each in (own, ~own))
            if len(mine) and mine.mean() >= max(
                OFTEN_COPIED, TIMES_AS_OFTEN * others.sum() / (len(others) + 1)
            ):
                yield f"{label} is copied forward: most of these patients' results repeat the one before."
            if self.panel.scaler.logged_[variable]:
                values = np.log(np.maximum(values, self.panel.scaler.floor_[variable]))
            if step := find_step(patient, dates, values, own):
                yield f"{label} steps at one date, in {step:%B %Y}, as when a laboratory changes its assay."
        for words, column in own_columns(self.records, self.rows[patients]).items():
            if (level := level_codes(column)).any():
                adjusted = without_offsets(space, smaller.astype(int), level).coordinates
                if find_shoulder(adjusted @ line, smaller.astype(float)).evidence <= min(1, KEPT * evidence):
                    yield OFFSET_CAUSE.format(words)

    def _results(self, name: str, patients: Array) -> tuple[Array, Array, Array]:
        """A variable's results in these patients' windows, one a day: whose, when and what."""
        table, position = self.records.measurements, np.full(len(self.records.patients), -1)
        position[self.rows[patients]] = np.arange(len(patients))
        patient = position[table["patient_id"].cat.codes.to_numpy()]
        rows = np.flatnonzero((patient >= 0) & (table["variable"] == name).to_numpy())
        patient, dates = patient[rows], table["date"].to_numpy()[rows].astype("datetime64[D]")
        zero = self.panel.patients["time_zero"].to_numpy()[patients]
        kept = (dates >= zero[patient]) & (dates < months_after(zero, self.months)[patient])
        kept[1:] &= (patient[1:] != patient[:-1]) | (dates[1:] != dates[:-1])
        return patient[kept], dates[kept], table["value"].to_numpy(float)[rows[kept]]

    @cached_property
    def _columns(self) -> dict[str, "pd.Series[Any]"]:
        columns = own_columns(self.records, self.rows).values()
        return {str(own.name): own.astype("category") for own in columns}

    @cached_property
    def _tested(self) -> Array:
        series = self.panel.recorded
        return np.asarray(np.isfinite(series.values).sum(axis=(1, 2)) / series.lengths)

    def _associations(self, inside: Array) -> Iterator[str]:
        if min(inside.sum(), (~inside).sum()) < FEWEST_NOTED:
            return
        for name, column in self._columns.items():
            codes, values = column.cat.codes.to_numpy(int) + 1, column.cat.categories  # 0 is missing
            mine, others = (
                np.bincount(codes[each], minlength=len(values) + 1)[1:] for each in (inside, ~inside)
            )
            expected = (others + 1) / (~inside).sum()
            notable = (mine >= np.maximum(COMMONER * expected * inside.sum(), FEWEST_NOTED)) & (
                binom.sf(mine - 1, inside.sum(), expected.clip(max=1)) < UNLIKELY
            )
            if notable.any():
                yield f"It is commoner where “{name}” is “{values[(mine * notable).argmax()]}”."
        if self._tested[inside].mean() >= TESTED_MORE * self._tested[~inside].mean():
            yield "These patients were tested more often than the rest."


def _leading(points: Array, inside: Array, variable: Array) -> list[int]:
    """The variables whose coordinates most set a group apart."""
    apart = np.abs(points[inside].mean(axis=0) - points[~inside].mean(axis=0))
    order = np.argsort(-apart)
    leading = variable[order[apart[order] >= COMPARABLE * apart.max(initial=0)]]
    return list(dict.fromkeys(leading.tolist()))[:LEADING_VARIABLES]
