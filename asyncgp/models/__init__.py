"""From a table to a judged model that can be saved, applied and exported."""

from asyncgp.models._fit import Fit
from asyncgp.models._model import Model
from asyncgp.models._search import TableSearch, fit_table

__all__ = ["Fit", "Model", "TableSearch", "fit_table"]
