"""The points of the map. They are single patients and no aggregate, and they carry no id."""

import numpy as np
import pandas as pd

from diatlas.summaries.measures import Measure
from diatlas.summaries.population import Selection, letter
from diatlas.summaries.privacy import Summary, without_groups
from models.analysis import Array

FIRM = 0.8


def map_points(selection: Selection, measure: Measure | None) -> Summary:
    """`x`, `y`, `cluster`, `confidence` and the measure's `value`. Those not selected have only a place."""
    patients, drawn = selection.population.result.patients, selection.groups < selection.k
    letters = pd.Index([letter(cluster) for cluster in range(selection.k)])
    columns = {
        "x": patients["x"].to_numpy(np.float32),
        "y": patients["y"].to_numpy(np.float32),
        "cluster": pd.Categorical.from_codes(np.where(drawn, selection.groups, -1), letters),
        "confidence": np.where(drawn, selection.partition.confidence, np.nan),
    }
    if measure:
        unit = measure.unit(si=selection.si)
        values = (
            measure.overall if measure.statistic == "share" else measure.overall * unit.factor + unit.offset
        )
        columns["value"] = np.where(drawn, values, np.nan)
    return without_groups(pd.DataFrame(columns))


def firmly_placed(selection: Selection) -> Measure:
    """Whether a patient's cluster is beyond much doubt. This says nothing of their health, so it is a mean,
    which is not withheld where only a few are in doubt."""
    firm: Array = (selection.partition.confidence >= np.float32(FIRM)).astype(float)
    return Measure("patient.firm", "Firmly placed", "patient", "mean", firm, firm)
