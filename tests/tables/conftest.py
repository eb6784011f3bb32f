import pytest

import asyncgp as gp
from asyncgp.tables._dataset import select


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return gp.read_table(tmp_path / name, **options)

    return read


@pytest.fixture
def numbers():
    """What a search would get from a table: each variable's values, then the target's."""

    def numbers(table, target=-1, **choices):
        data = select(table, {"target": target}, **choices)
        values = [*data.X.T.tolist(), data.outputs["target"].tolist()]
        return dict(zip([*data.preparation.variables, data.target], values, strict=True))

    return numbers
