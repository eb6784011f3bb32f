"""Numeric trees as users see them: parsed, printed and called."""
