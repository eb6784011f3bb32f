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
    except pyarrow.ArrowException as error:
        raise ValueError(f"it is damaged, or not a Parquet file ({error})") from None
    return frame.drop(columns="__index_level_0__", errors="ignore")
