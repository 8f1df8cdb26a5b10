"""Models that fill in missing values."""
