"""Clustering, the choice of k, and the evidence that every clustering analysis shares."""
