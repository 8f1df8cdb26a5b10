"""One patient's records."""
