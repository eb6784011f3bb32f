"""A run from its arguments to its result, and the ways to start one."""
