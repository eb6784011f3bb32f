"""Canonical sums and products, and short constants."""
