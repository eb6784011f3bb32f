"""Reading CSV with floats exact to the last bit. Importing this loads pandas."""

import functools

import pandas as pd

# From 3.1, pandas does that by itself, and deprecates the option.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
read_csv = functools.partial(pd.read_csv, float_precision="round_trip") if _PANDAS < (3, 1) else pd.read_csv
