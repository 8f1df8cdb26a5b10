"""Places patients with a stored fit: newcomers, another cohort, and the run's own on later records."""
