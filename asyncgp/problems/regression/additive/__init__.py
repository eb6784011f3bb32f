"""Sums of tame terms with shrunk weights, for tables that follow no law."""
