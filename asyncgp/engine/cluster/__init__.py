"""Work on a Dask cluster. Only `_on_worker.py` imports Dask when it is loaded, and nothing loads it until then."""
