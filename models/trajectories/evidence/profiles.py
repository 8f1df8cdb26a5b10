"""Each patient's series, reduced to the plain variables that the clusters are compared with."""

import numpy as np
import pandas as pd

from models.analysis import Array


def measurement_names(features: pd.DataFrame) -> list[str]:
    return list(features["name"][features["role"] == "measurement"])


def flag_names(features: pd.DataFrame) -> list[str]:
    return list(features["name"][features["role"] != "measurement"])


def panel_rows(patients: pd.DataFrame, panel: pd.DataFrame) -> Array:
    """For each row of the panel, its patient's row number."""
    return np.repeat(np.arange(len(patients)), patients["steps"].to_numpy())
