"""The default kind of individual for a table: a few small trees, under an outer model that least squares solves."""
