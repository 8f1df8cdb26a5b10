"""The figures of the Glucose page."""
