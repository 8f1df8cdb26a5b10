"""The figures of the Heterogeneity page."""
