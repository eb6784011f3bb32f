"""Where a pickle of version 0.1.0 looks for `Classifier`."""

from asyncgp.problems.regression.classes._classifier import Classifier as Classifier
