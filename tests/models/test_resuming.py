"""A fit that 0.1.0 saved resumes, although its table would now give other rows and columns.

That version wrote `format-1.checkpoint` with `gp.fit_table(TABLE, "y", stop=gp.Stop(matings=45), **OPTIONS)`.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import asyncgp as gp

ROW = np.arange(90)
TABLE = pd.DataFrame(
    {
        "Subject": 1 + ROW // 15,
        "dose": np.where(ROW % 4, 1 + ROW % 9, np.nan),
        "town": np.array(["Ayr", "Oban", "Perth", None])[ROW * ROW % 7 % 4 + (ROW == 7) * 3],
        "y": ROW * ROW % 11 + 20.0 * (ROW % 4 == 0),
    }
)
OPTIONS = {"plan": gp.SteadyState(capacity=8, actors=2), "primitives": ["add", "mul"], "max_size": 15, "seed": 1}


@pytest.fixture
def checkpoint(tmp_path):
    return shutil.copy(Path(__file__).with_name("format-1.checkpoint"), tmp_path)


def test_it_goes_on_with_its_own_rows_and_columns(checkpoint):
    for matings in (60, 75):
        fit = gp.fit_table(TABLE, "y", stop=gp.Stop(matings=matings), checkpoint=checkpoint, resume=True, **OPTIONS)
        assert (fit.result.matings, fit.summary()["rows"]) == (matings, len(TABLE.dropna()))
        assert fit.best.variables == ("Subject", "dose", "town=Ayr", "town=Oban", "town=Perth")


def test_another_table_is_still_refused(checkpoint):
    with pytest.raises(gp.CheckpointError, match="X"):
        gp.fit_table(TABLE.assign(dose=TABLE.dose + 1), "y", checkpoint=checkpoint, resume=True, **OPTIONS)


def test_a_run_that_parted_near_duplicates_keeps_its_rows(tmp_path, monkeypatch):
    table, saving = TABLE.assign(dose=ROW // 3 + ROW % 3 * (ROW > 9) / 1000), {"checkpoint": tmp_path / "run"}
    with monkeypatch.context() as earlier:
        earlier.setattr("asyncgp.models._holdout.MOST_ROWS", 0)
        first = gp.fit_table(table, "y", stop=gp.Stop(matings=45), **saving, **OPTIONS)
    resumed = gp.fit_table(table, "y", stop=gp.Stop(matings=60), resume=True, **saving, **OPTIONS)
    assert resumed._held_out.tolist() == first._held_out.tolist() != gp.TableSearch(table, "y")._held_out.tolist()
