"""Who breeds next, and when each child is admitted."""
