"""Figures of a fit, and one page that holds them all."""

from asyncgp.report._curve import plot_curve, plot_rivals
from asyncgp.report._effects import plot_effect, plot_effects
from asyncgp.report._groups import plot_groups
from asyncgp.report._page import page, write_page
from asyncgp.report._predictions import plot_predictions, plot_residuals
from asyncgp.report._search import plot_convergence, plot_front
from asyncgp.report._trade_offs import plot_niches

__all__ = [
    "page",
    "plot_convergence",
    "plot_curve",
    "plot_effect",
    "plot_effects",
    "plot_front",
    "plot_groups",
    "plot_niches",
    "plot_predictions",
    "plot_residuals",
    "plot_rivals",
    "write_page",
]
