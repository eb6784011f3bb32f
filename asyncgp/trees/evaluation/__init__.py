"""The value of a tree on a table, and its range over a box of inputs."""
