"""More than one number to go by: several objectives, niches, and losses that report as they go."""
