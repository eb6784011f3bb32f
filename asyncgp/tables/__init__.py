"""From a file as someone saved it to columns of numbers."""

from asyncgp.tables._reading import read_table
from asyncgp.tables._table import Table

__all__ = ["Table", "read_table"]
