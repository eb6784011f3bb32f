"""Fitting a table: losses, classes, single trees and the default search."""
