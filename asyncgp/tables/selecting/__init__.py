"""Which columns a search uses, as what, and on which rows."""
