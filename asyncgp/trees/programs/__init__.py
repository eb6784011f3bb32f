"""Trees over a user's own functions."""
