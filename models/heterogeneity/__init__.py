"""Heterogeneity over time: Gower distances and Ward clusters at each visit."""
