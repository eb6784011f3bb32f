"""The web app's other kind of run: a cantilever that should be both light and stiff, with a slow simulator."""

import asyncio
import random
from typing import Any

import asyncgp as gp
from scenarios.embedding._search import Followed, check_seed

MOST_SCORINGS, LONGEST_NOTE = 5000, 200
_LENGTH, _LOAD = 1.0, 2000.0  # SI units
_ROWS_SHOWN = 8
# Density, Young's modulus and the stress allowed.
_MATERIALS = {"steel": (7850, 200e9, 160e6), "aluminium": (2700, 69e9, 110e6), "oak": (720, 11e9, 12e6)}


def assess(beam: dict[str, Any], note: str) -> gp.Score:
    density, modulus, allowed = _MATERIALS[beam["material"]]
    width, depth = beam["width"] / 1000, beam["depth"] / 1000
    stress = 6 * _LOAD * _LENGTH / (width * depth**2)
    sag = 4 * _LOAD * _LENGTH**3 / (modulus * width * depth**3)
    losses = {"mass": density * width * depth * _LENGTH, "sag": 1000 * sag}
    return gp.Score(losses, violation=stress / allowed - 1, info={"MPa": round(stress / 1e6, 1), "note": note})


class BeamSearch(Followed):
    """Its page shows the Pareto front and the latest rows of the record."""

    def __init__(self, note: Any, scorings: Any = 600, seed: Any = 1) -> None:
        check_seed(seed)
        if not isinstance(note, str) or len(note) > LONGEST_NOTE:
            raise ValueError(f"note must be text of at most {LONGEST_NOTE} characters")
        if type(scorings) is not int or not 0 < scorings <= MOST_SCORINGS:
            raise ValueError(f"scorings must be a whole number from 1 to {MOST_SCORINGS}, not {scorings!r}")

        async def simulate(beam: dict[str, Any]) -> gp.Score:
            await asyncio.sleep(random.uniform(0, 0.3))
            return assess(beam, note)

        space = gp.Parameters(material=gp.Choice(*_MATERIALS), width=gp.Real(15, 80), depth=gp.Real(20, 150))
        problem = gp.Objective(simulate, genome=space, objectives={"mass": "min", "sag": "min"})
        super().__init__(problem, None, gp.Stop(scorings=scorings), seed)

    def _picture(self, result: gp.Result | None) -> dict[str, Any]:
        return {
            "title": "a light, stiff beam",
            "scorings": result.scorings if result else 0,
            "front": [beam.to_dict() for beam in result.front] if result else [],
            "rows": result.record.tail(_ROWS_SHOWN) if result else [],
        }
