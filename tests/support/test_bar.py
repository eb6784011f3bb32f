from asyncgp._support._bar import Bar


def test_a_day_of_progress_fills_only_a_page_of_a_log(monkeypatch, capsys):
    minutes = 24 * 60
    now = 0.0
    monkeypatch.setattr("tqdm.std.time", lambda: now)
    with Bar(total=minutes) as bar:
        for _ in range(minutes):
            now += 60
            bar.advance(1)
    shown = capsys.readouterr().err
    assert 10 < shown.count(f"/{minutes} ") < 50
    assert f"{minutes}/{minutes}" in shown
