"""The learner that breeds formulas and programs."""
