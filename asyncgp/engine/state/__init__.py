"""A run's populations, budget and archive. Nothing here waits."""
