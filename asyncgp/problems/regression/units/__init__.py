"""Units of measurement: reading them, balancing formulas, and searching on dimensionless groups."""
