"""Tables in Parquet files."""

from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.parquet

from asyncgp.tables._limits import check_shape


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_shape(file.metadata.num_rows, file.metadata.num_columns)
            # An index that pandas saved is an ordinary column if it has a name.
            frame = file.read().to_pandas(ignore_metadata=True)
            indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    except pyarrow.ArrowException as error:
        raise ValueError(f"it is damaged, or not a Parquet file ({error})") from None
    for index in indexes:
        # Of one that counts in even steps, only the ends are stored.
        if isinstance(index, dict) and index.get("name") is not None and index["name"] not in frame:
            values = range(index["start"], index["stop"], index["step"])
            if len(values) != len(frame):
                raise ValueError(f"its index {index['name']!r} has {len(values):,} values for {len(frame):,} rows")
            frame[index["name"]] = values
    return frame.drop(columns=frame.filter(regex=r"^__index_level_\d+__$").columns)
