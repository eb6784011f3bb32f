"""A reader for each format of file, and how each finds the table among its rows."""
