"""The tables of clinical evidence."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class ClinicalEvidence:
    def exports(self) -> dict[str, pd.DataFrame]:
        return {}
