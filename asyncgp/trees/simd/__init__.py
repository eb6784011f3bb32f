"""Arithmetic on blocks of rows, in vector registers."""
