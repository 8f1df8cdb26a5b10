"""Diatlas finds the subgroups in a type 2 diabetes population."""
