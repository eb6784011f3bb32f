from scenarios.benchmarks.quality.units import main


def test_the_benchmark_judges_each_arm(tmp_path, capsys):
    (tmp_path / "feynman.csv").write_text("name,formula,variables\nspin,m*r**2*w/2,m:1:5;r:1:5;w:1:5\n")
    units = "2:-1:1:0:0,m:0:0:1:0:0;r:1:0:0:0:0;w:0:-1:0:0:0"
    (tmp_path / "feynman_units.csv").write_text(f"name,target_units,variable_units\nspin,{units}\n")
    main([str(tmp_path), "few", "--arms", "units", "strict", "--matings", "2000"])
    assert capsys.readouterr().out.count("1 of 1 laws") == 2
