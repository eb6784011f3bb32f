"""Work on a Dask cluster. Only `_on_worker.py` and `_tasks.py` import Dask, so they are loaded when a job starts."""
