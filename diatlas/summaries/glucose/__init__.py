"""The tables behind the Glucose page."""
