"""How models are bred: operators on terms, and moves within a term."""
