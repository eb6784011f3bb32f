import json
import os
import subprocess
import sys
from pathlib import Path


def test_runs_killed_at_fifty_random_moments_end_as_unbroken_ones_do(tmp_path):
    killer = subprocess.run(
        [sys.executable, "-m", "tests.engine.saving.killer", tmp_path, "50"],
        cwd=Path(__file__).parents[3],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # a process with threads cannot safely fork
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert killer.returncode == 0, killer.stderr
    report = json.loads(killer.stdout)
    assert report["kills"] >= 50
    assert report["in writes"] >= 5
    assert all(report["matches"]), killer.stderr
