"""The pages, in the order of the navigation bar. The first is the home page."""

from dashboard.page import Page
from dashboard.pages import clusters, data, evidence, glucose, heterogeneity, latent, trajectories

PAGES: list[Page] = [
    clusters.PAGE,
    trajectories.PAGE,
    latent.PAGE,
    evidence.PAGE,
    glucose.PAGE,
    heterogeneity.PAGE,
    data.PAGE,
]
