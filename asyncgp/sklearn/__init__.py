"""The search as a scikit-learn estimator. It needs the `sklearn` extra."""

try:
    from sklearn.utils.validation import validate_data as validate_data
except ImportError as error:
    raise ImportError("asyncgp.sklearn needs scikit-learn 1.6 or later: install asyncgp[sklearn]") from error

from asyncgp.sklearn._classifier import SymbolicClassifier
from asyncgp.sklearn._estimator import _Found as _Found  # pickles of 0.1.0 look for it here
from asyncgp.sklearn._regressor import SymbolicRegressor, complexity, model

__all__ = ["SymbolicClassifier", "SymbolicRegressor", "complexity", "model"]
