"""The analyses, one package each, beside the methods that they share."""
