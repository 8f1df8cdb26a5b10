"""The starts in the form that the models take, with their folds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array
from diatlas.models.parallel import in_parallel
from diatlas.models.response.basis import FeatureBasis
from diatlas.models.response.features import StartFeature, already_taken
from diatlas.models.response.held_out import HeldOutStarts
from diatlas.models.response.model import OutcomeModel, cross_products
from diatlas.models.response.settings import ResponseSettings
from diatlas.models.response.weighting import PrescribingModel, start_weights
from diatlas.records.threads import MOST_SIDE_BY_SIDE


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
        patient: Array,
        drug: Array,
        values: pd.DataFrame,
        features: list[StartFeature],
        classes: list[str],
        settings: ResponseSettings,
    ) -> Self:
        """Learns all that needs no outcome. Starts come in a random order, and a patient's share a fold."""
        basis = FeatureBasis(features).fit(values.to_numpy())
        columns = basis.transform(values.to_numpy())
        prescribing = PrescribingModel(basis.terms).fit(columns, drug)
        chances = prescribing.predict_proba(columns, already_taken(values, classes))
        patient = pd.factorize(patient)[0]
        return cls(
            basis, prescribing, columns, patient, drug, chances, patient % settings.folds, settings.seed
        )

    def model(
        self, outcome: Array, among: Array | bool = True, products: Array | None = None, **settings: Any
    ) -> OutcomeModel:
        rows = ~np.isnan(outcome) & among
        model = OutcomeModel(self.basis.terms, self.chances.shape[1], seed=self.seed, **settings)
        return model.fit(self.columns[rows], self.drug[rows], outcome[rows], products)

    def cross_fit(self, outcome: Array, *, personal: bool) -> tuple[Array, Array]:
        """Out of fold, as `[start, class]`: each start's expected outcomes, and the average patient's."""
        folds = self.fold == np.unique(self.fold)[:, None]
        products = np.array([cross_products(self.columns[each & ~np.isnan(outcome)]) for each in folds])
        sums = np.array([self.columns[each].sum(axis=0, dtype=float) for each in folds])

        def predict(at: int) -> tuple[Array, Array]:
            tested, learned = folds[at], np.delete(products, at, axis=0).sum(axis=0)
            model = self.model(outcome, ~tested, learned, personal=personal)
            usual = np.delete(sums, at, axis=0).sum(axis=0) / (~tested).sum()
            return model.predict(self.columns[tested]), model.predict(usual)

        # Each fit copies the columns, so in a large cohort they take turns.
        each_fold = in_parallel if len(outcome) <= MOST_SIDE_BY_SIDE else map
        expected, average = np.empty((2, *self.chances.shape))
        for tested, predicted in zip(folds, each_fold(predict, range(len(folds))), strict=True):
            expected[tested], average[tested] = predicted
        return expected, average

    def held_out(self, outcome: Array, expected: Array) -> HeldOutStarts:
        weight = start_weights(self.basis.terms, self.columns, self.drug, self.chances, ~np.isnan(outcome))
        return HeldOutStarts(self.patient, self.drug, outcome, weight, expected, self.chances)
