"""The simulated clock, the birth log and replay."""
