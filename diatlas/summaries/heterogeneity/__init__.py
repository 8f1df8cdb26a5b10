"""The numbers of the Heterogeneity page."""
