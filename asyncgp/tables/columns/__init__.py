"""A whole column read as numbers, dates or categories."""
