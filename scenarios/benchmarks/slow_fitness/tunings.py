"""Six tunings of scikit-learn's models, on the tables that come with it. An instance is one split of the rows."""

import contextlib
import warnings

import numpy as np
from sklearn import datasets, metrics, preprocessing
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from scenarios.benchmarks.slow_fitness.tasks import Options, Range, Task

MOST_ROWS = 700
SCALERS = {"none": None, "standard": preprocessing.StandardScaler(), "range": preprocessing.MinMaxScaler()}


def error_rate(model, inputs, target):
    return 1 - model.score(inputs, target)


def squared_error(model, inputs, target):
    return metrics.mean_squared_error(target, model.predict(inputs)) / target.var()


def brier_score(model, inputs, target):
    return np.square(model.predict_proba(inputs) - (target[:, None] == model.classes_)).sum(axis=1).mean()


def misordered_pairs(model, inputs, target):
    return 1 - metrics.roc_auc_score(target, model.decision_function(inputs))


# The defaults were tuned on the first three. The last three were held out.
TUNINGS = {
    "svm": (
        datasets.load_digits,
        lambda **settings: SVC(max_iter=2000, **settings),
        error_rate,
        {
            "C": Range(1e-3, 1e3, log=True),
            "kernel": Options(("rbf", "poly", "sigmoid")),
            "gamma": Range(1e-6, 1.0, log=True),
            "degree": Range(2, 5, when=("kernel", ("poly",))),
            "coef0": Range(-1.0, 1.0, when=("kernel", ("poly", "sigmoid"))),
        },
    ),
    "kernel-ridge": (
        datasets.load_diabetes,
        lambda scaler, **settings: make_pipeline(SCALERS[scaler], KernelRidge(**settings)),
        squared_error,
        {
            "scaler": Options(tuple(SCALERS)),
            "alpha": Range(1e-6, 1e2, log=True),
            "kernel": Options(("rbf", "laplacian", "poly")),
            "gamma": Range(1e-4, 1e1, log=True),
            "degree": Range(1, 4, when=("kernel", ("poly",))),
        },
    ),
    "tree": (
        datasets.load_digits,
        lambda **settings: DecisionTreeClassifier(random_state=0, **settings),
        brier_score,
        {
            "criterion": Options(("gini", "entropy")),
            "splitter": Options(("best", "random")),
            "max_depth": Range(1, 20),
            "min_samples_leaf": Range(1, 50, log=True),
            "min_samples_split": Range(2, 60),
            "max_features": Range(0.05, 1.0),
            "ccp_alpha": Range(1e-5, 1e-1, log=True),
        },
    ),
    "boosting": (
        datasets.load_diabetes,
        lambda **settings: GradientBoostingRegressor(random_state=0, **settings),
        squared_error,
        {
            "loss": Options(("squared_error", "absolute_error")),
            "n_estimators": Range(3, 25),
            "learning_rate": Range(1e-2, 1.0, log=True),
            "max_depth": Range(1, 6),
            "min_samples_leaf": Range(1, 60, log=True),
            "subsample": Range(0.3, 1.0),
            "max_features": Range(0.1, 1.0),
        },
    ),
    "sgd": (
        datasets.load_breast_cancer,
        lambda scaler, **settings: make_pipeline(SCALERS[scaler], SGDClassifier(random_state=0, tol=None, **settings)),
        misordered_pairs,
        {
            "scaler": Options(tuple(SCALERS)),
            "loss": Options(("hinge", "log_loss", "modified_huber", "perceptron")),
            "penalty": Options(("l2", "l1", "elasticnet")),
            "alpha": Range(1e-7, 1.0, log=True),
            "l1_ratio": Range(0.0, 1.0, when=("penalty", ("elasticnet",))),
            "learning_rate": Options(("optimal", "constant", "invscaling")),
            "eta0": Range(1e-5, 1.0, log=True, when=("learning_rate", ("constant", "invscaling"))),
            "max_iter": Range(1, 30, log=True),
        },
    ),
    "neighbours": (
        datasets.load_digits,
        lambda scaler, n_components, whiten, **settings: make_pipeline(
            SCALERS[scaler],
            PCA(n_components, whiten=whiten, svd_solver="covariance_eigh"),
            KNeighborsClassifier(algorithm="brute", **settings),
        ),
        brier_score,
        {
            "scaler": Options(tuple(SCALERS)),
            "n_components": Range(2, 50),
            "whiten": Options((False, True)),
            "n_neighbors": Range(1, 50, log=True),
            "weights": Options(("uniform", "distance")),
            "metric": Options(("euclidean", "manhattan", "cosine")),
        },
    ),
}


@contextlib.contextmanager
def tuning_task(name, instance):
    load, build, measure, space = TUNINGS[name]
    inputs, target = load(return_X_y=True)
    half = min(len(target), MOST_ROWS) // 2
    train, test, known, unknown = train_test_split(
        inputs, target, train_size=half, test_size=half, random_state=instance
    )
    losses = []

    def loss(settings):
        losses.append(float(measure(build(**settings).fit(train, known), test, unknown)))
        return losses[-1]

    with warnings.catch_warnings(action="ignore"):  # poor settings do not converge
        yield Task(space, loss, lambda counts: [min(losses[:count], default=np.inf) for count in counts])
