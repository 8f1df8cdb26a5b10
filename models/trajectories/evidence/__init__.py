"""Evidence in clinical terms: what the clusters separate, what explains them, and what they predict."""
