"""The figures of the Evidence page."""
