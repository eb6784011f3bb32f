"""How the flags that describe a problem are read."""
