"""Applies the stored models: to values that someone typed, or to new records."""

import numpy as np
import pandas as pd

from diatlas.models.analysis import Array, SkippedError, State
from diatlas.models.attrition import Rule, apply_rules, population_rules, unmet_rule
from diatlas.models.estimator import unnest
from diatlas.models.intervals import Z95
from diatlas.models.lookup import daily_values, followed_values
from diatlas.models.response.basis import FeatureBasis
from diatlas.models.response.features import already_taken, feature_values
from diatlas.models.response.held_out import RARE
from diatlas.models.response.model import OutcomeModel
from diatlas.models.response.result import HBA1C, ResponseDesign, ResponseResult, by_class
from diatlas.models.response.settings import ResponseSettings
from diatlas.models.response.starts import change_after, first_starts, identified
from diatlas.models.response.weighting import PrescribingModel
from diatlas.records.tables import Records

_BLOCK = 2_000


class ClassModels:
    """A run's final models. `values` have a column per feature, in canonical units."""

    def __init__(self, design: ResponseDesign, state: State) -> None:
        self.design, self.basis = design, FeatureBasis(design.features).restore(unnest(state, "basis"))
        terms = self.basis.terms
        self.prescribing = PrescribingModel(terms).restore(unnest(state, "prescribing"))
        self.outcomes = {
            name: OutcomeModel(terms, len(design.classes)).restore(unnest(state, name))
            for name in design.outcomes
        }

    def chances(self, values: pd.DataFrame, columns: Array) -> Array:
        return self.prescribing.predict_proba(columns, already_taken(values, self.design.classes))

    def declined(self, values: pd.DataFrame) -> Array:
        """Why each row has no prediction, or else empty. A later or earlier date counts as the nearest."""
        sides = self.basis.sides(values.to_numpy()) * [
            each.role == "modifier" for each in self.design.features
        ]
        reasons = np.full(len(values), "", object)
        reasons[already_taken(values, self.design.classes).all(axis=1)] = "Every class is taken already."
        for row in np.flatnonzero(sides.any(axis=1)):
            reasons[row] = " ".join(
                f"{each.variable.label}: far {'above' if side > 0 else 'below'} that of any starter."
                for each, side in zip(self.design.features, sides[row], strict=True)
                if side
            )
        return reasons


def latest_occasions(records: Records, settings: ResponseSettings) -> tuple[pd.DataFrame, Array]:
    """Each patient's last start as a new user, or else their last HbA1c; and the rule that others fail."""
    starts, conditions = first_starts(records, settings)
    tests, size = followed_values(records, "hba1c"), len(records.patients)
    starts[HBA1C] = change_after(tests, starts, settings.baseline_days)
    tested = pd.DataFrame({"patient": tests.patient, "day": tests.day})
    candidates = pd.concat([tested, starts[np.all(list(conditions.values()), axis=0)]])
    occasions = candidates.drop_duplicates("patient", keep="last").sort_values("patient")
    has_test = Rule("An HbA1c", np.isin(np.arange(size), occasions["patient"]))
    excluded = apply_rules([*population_rules(records), has_test], size)[1]
    return occasions[pd.isna(excluded)[occasions["patient"]]].reset_index(drop=True), excluded


def assign_response(
    result: ResponseResult, records: Records, settings: ResponseSettings
) -> dict[str, pd.DataFrame]:
    """Each patient's expected change in HbA1c on each class, between `low` and `high`.

    It is blank for a class that is not offered to them, and for all wherever `reason` is not.
    """
    if not len(daily_values(records, "hba1c")):
        raise SkippedError("Nobody has an HbA1c.")
    design, (occasions, excluded) = result.design, latest_occasions(records, settings)
    model, values = (
        ClassModels(design, result.model),
        feature_values(records, occasions, design.features, settings),
    )
    columns, declined = model.basis.transform(values.to_numpy()), model.declined(values)
    blocks = np.array_split(columns, len(columns) // _BLOCK + 1)
    margin = Z95 * np.concatenate([model.outcomes[HBA1C].sample(each).std(axis=1) for each in blocks])
    offered = (model.chances(values, columns) >= RARE) & (declined == "")[:, None]
    expected = np.where(offered, model.outcomes[HBA1C].predict(columns), np.nan)
    numbers = {"expected": expected, "low": expected - margin, "high": expected + margin}
    parts = [by_class(name, design.classes, each) for name, each in numbers.items()]
    table = identified(records, occasions).join([occasions[HBA1C].to_frame(), *parts])
    table = table.set_axis(pd.Index(occasions["patient"].to_numpy())).reindex(range(len(excluded)))
    reason = unmet_rule(excluded)
    reason[occasions["patient"]] = declined
    ids = records.patients["patient_id"].astype(str).to_numpy()
    return {"response_patients": table.assign(patient_id=ids, reason=reason)}
