"""What a cell's text means: numbers, dates, units and missing cells as people write them."""
