"""Clusters: who each group is."""

from dashboard.page import Page, Sheet
from dashboard.view import View
from models.trajectories.analysis import TRAJECTORIES


def render(view: View) -> Sheet:
    selection = view.selection
    return Sheet(f"{selection.population.size:,} patients fall into {selection.k} clusters.", [])


PAGE = Page("clusters", "Clusters", render, TRAJECTORIES)
