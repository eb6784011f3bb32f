"""How probable a formula is, given the data: a prior over forms, models of the noise, and the choice of `best`."""
