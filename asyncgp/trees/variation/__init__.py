"""Creating, crossing and mutating trees."""
