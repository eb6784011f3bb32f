"""Compiling kernels with numba, caching them, and what all kernels share."""
