"""The starts in the form that the models take, with their folds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.response.basis import FeatureBasis
from diatlas.models.response.features import StartFeature, already_taken
from diatlas.models.response.held_out import HeldOutStarts
from diatlas.models.response.model import OutcomeModel
from diatlas.models.response.settings import ResponseSettings
from diatlas.models.response.weighting import PrescribingModel, start_weights


@dataclass(frozen=True)
class Sample:
    """The starts, as the models take them. Patients and classes are numbers."""

    basis: FeatureBasis
    prescribing: PrescribingModel
    columns: Array
    patient: Array
    drug: Array
    chances: Array
    fold: Array
    seed: int

    @classmethod
    def of(
        cls,
        starts: pd.DataFrame,
        values: pd.DataFrame,
        features: list[StartFeature],
        classes: list[str],
        settings: ResponseSettings,
    ) -> Self:
        """Learns all that needs no outcome. A patient's starts share a fold."""
        basis, drug = FeatureBasis(features), pd.Index(classes).get_indexer(pd.Index(starts["drug"]))
        columns = basis.fit(values.to_numpy()).transform(values.to_numpy())
        prescribing = PrescribingModel(basis.terms).fit(columns, drug)
        chances = prescribing.predict_proba(columns, already_taken(values, classes))
        patient = pd.factorize(starts["patient"])[0]
        fold = np.random.default_rng(settings.seed).permutation(patient.max() + 1)[patient] % settings.folds
        return cls(basis, prescribing, columns, patient, drug, chances, fold, settings.seed)

    def model(self, outcome: Array, among: Array | bool = True, **settings: Any) -> OutcomeModel:
        rows = ~np.isnan(outcome) & among
        model = OutcomeModel(self.basis.terms, self.chances.shape[1], seed=self.seed, **settings)
        return model.fit(self.columns[rows], self.drug[rows], outcome[rows])

    def cross_fit(self, outcome: Array, *, personal: bool) -> tuple[Array, Array]:
        """Out of fold, as `[start, class]`: each start's expected outcomes, and the average patient's."""
        expected, average = np.empty((2, *self.chances.shape))
        for tested in (self.fold == each for each in np.unique(self.fold)):
            predicted = self.model(outcome, ~tested, personal=personal).predict(self.columns)
            expected[tested], average[tested] = predicted[tested], predicted[~tested].mean(axis=0)
        return expected, average

    def held_out(self, outcome: Array, expected: Array) -> HeldOutStarts:
        weight = start_weights(self.basis.terms, self.columns, self.drug, self.chances, ~np.isnan(outcome))
        return HeldOutStarts(self.patient, self.drug, outcome, weight, expected, self.chances)
