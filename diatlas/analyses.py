"""The registry: every analysis, in the order in which they are fitted."""

from typing import Any

from models.analysis import Analysis
from models.trajectories.analysis import TRAJECTORIES

ANALYSES: dict[str, Analysis[Any, Any]] = {analysis.name: analysis for analysis in [TRAJECTORIES]}
