"""Formulas that tell classes apart."""
