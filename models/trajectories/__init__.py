"""Trajectory clusters from a kernelized autoencoder (Manzini et al. 2022)."""
