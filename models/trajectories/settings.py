"""The `[trajectories]` section of a study file."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from records.settings import Section

MOST_CLUSTERS = 12

Algorithm = Literal["mixture", "kmeans", "clara", "hierarchical"]


class TrajectorySettings(Section):
    k: Annotated[int, Field(ge=2, le=MOST_CLUSTERS)] | None = None
    """The number of clusters. By default the data choose it."""
    max_k: int = Field(10, ge=2, le=MOST_CLUSTERS)
    """The most clusters tried. Labels are stored for every k up to it."""
    algorithm: Algorithm = "mixture"
    """What groups the patients in the latent space."""
    names: tuple[str, ...] = ()
    """Your own names for the clusters, largest first. Needs `k`."""
    seed: int = Field(0, ge=0, lt=2**31)
    """The same seed gives the same clusters."""

    time_zero: Literal["auto", "calendar", "first_measurement", "onset"] = "auto"
    """Where each patient's series starts."""
    start: date | None = None
    """The first day of a calendar window. By default, the window that holds the most patients."""
    steps: int = Field(10, ge=2, le=60)
    """The length of the window, in steps."""
    step_months: int = Field(6, ge=1, le=24)
    """The length of a step."""
