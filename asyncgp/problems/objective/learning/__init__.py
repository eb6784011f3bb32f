"""Breeding that learns from each score, for genomes that are a fixed set of numbers and choices."""
