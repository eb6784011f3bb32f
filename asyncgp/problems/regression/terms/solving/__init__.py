"""How one model is fitted and ranked on one sample."""
