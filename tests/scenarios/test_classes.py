from scenarios.benchmarks import classes


def test_the_comparison_scores_each_tool_on_unseen_flowers(capsys):
    classes.main(["--quick", "--tools", "asyncgp", "logistic regression"])
    ours, rival = (line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:4])
    assert (ours[1], rival[1], rival[5]) == ("asyncgp", "logistic regression", "51")
    assert 0.9 < float(rival[2].split()[0]) < 1
