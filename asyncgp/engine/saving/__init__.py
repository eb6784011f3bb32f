"""Checkpoints: the file, what goes into it, and the checks on what comes out."""
