"""A user's own loss, with its genomes and their breeders."""
