"""Glucose subtypes from continuous glucose monitoring (Tao et al. 2021)."""
