"""Formulas of a form that the user gives: a fit of its constants, and a search for its unknown functions."""
