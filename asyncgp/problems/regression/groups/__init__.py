"""One form for several groups of rows, with constants that may differ between them."""
