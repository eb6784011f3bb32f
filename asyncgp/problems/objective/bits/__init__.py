"""Breeding for bit strings: their operators, and a model of the loss that improves their children."""
