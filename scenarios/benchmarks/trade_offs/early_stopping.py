"""The epochs that `scoring.report` saves when tuning a small neural network on scikit-learn's digits.

python -m scenarios.benchmarks.trade_offs.early_stopping [--seeds 5] [--scorings 100]
"""

import argparse
import statistics

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import asyncgp as gp
from scenarios.benchmarks.trade_offs._solvers import IN_FLIGHT, keep_in_flight

EPOCHS = 20
SPACE = gp.Parameters(
    learning_rate_init=gp.Real(1e-5, 1, log=True),
    alpha=gp.Real(1e-7, 10, log=True),
    hidden_layer_sizes=gp.Integer(4, 96, log=True),
    batch_size=gp.Integer(32, 256, log=True),
    activation=gp.Choice("relu", "tanh", "logistic"),
)


def learning_curve(settings, data):
    """The validation log loss after each epoch."""
    X, X_validation, y, y_validation = data
    network = MLPClassifier(**settings, random_state=0)
    for _ in range(EPOCHS):
        chances = network.partial_fit(X, y, classes=range(10)).predict_proba(X_validation)
        yield -np.log(chances[np.arange(len(chances)), y_validation].clip(1e-15)).mean()


def tune(data, scorings, seed, reports):
    """After each scoring, the epochs trained so far and the best loss."""
    problem = gp.Objective(None, genome=SPACE)
    search, course = gp.AskTell(problem, gp.usual_plan(problem, actors=IN_FLIGHT), seed=seed), [(0, np.inf)]

    def answer(trial):
        try:
            for epoch, loss in enumerate(learning_curve(trial.candidate, data), 1):
                if reports:
                    trial.scoring.report(epoch, loss)
        except gp.StoppedEarly as stopped:
            loss = stopped
        search.tell(trial, loss)
        course.append((course[-1][0] + epoch, search.best.loss))

    keep_in_flight(search.ask, answer, scorings)
    return course


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--scorings", type=int, default=100)
    options = parser.parse_args()
    X, y = load_digits(return_X_y=True)
    data, rows = train_test_split(X / 16, y, train_size=600, test_size=600, random_state=0), []
    print("| seed | epochs | with reports | best loss | with reports | without, on as few epochs |")
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        whole, (*_, (epochs, best)) = (tune(data, options.scorings, seed, reports) for reports in (False, True))
        rows.append((whole[-1][0], epochs, whole[-1][1], best, min(loss for used, loss in whole if used <= epochs)))
        print(f"| {seed} |", *(f"{value:.4g} |" for value in rows[-1]), flush=True)
    print("| median |", *(f"{statistics.median(column):.4g} |" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
