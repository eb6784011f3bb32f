from asyncgp.problems.regression.classes._classification import MOST_CLASSES as MOST_CLASSES
