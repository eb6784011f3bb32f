"""Threads, processes and executors that score children."""
