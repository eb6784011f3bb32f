"""What a user knows of the formula before the search: its shape, and limits on how it is built."""
