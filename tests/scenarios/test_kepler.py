import pytest

from scenarios import kepler


async def test_the_law_holds_for_pluto(tmp_path):
    best = await kepler.main(["--out", str(tmp_path)])
    assert best.size <= 5
    assert best.predict([kepler.PLUTO_DISTANCE])[0] == pytest.approx(kepler.PLUTO_PERIOD, rel=0.002)
