"""The public names."""

from asyncgp._warm_up import warm_up
from asyncgp.engine._results import Report, Result
from asyncgp.engine._stop import Stop
from asyncgp.engine.cluster._connection import ClusterError
from asyncgp.engine.lab._birth_log import BirthLog
from asyncgp.engine.lab._clock import SimulatedClock
from asyncgp.engine.lab._record import ScoringRecord
from asyncgp.engine.lab._replay import replay
from asyncgp.engine.running._ask_tell import AskTell, Trial
from asyncgp.engine.running._blocking import run
from asyncgp.engine.running._options import usual_plan
from asyncgp.engine.running._run import Run, evolve, open_run
from asyncgp.engine.saving._files import CheckpointError
from asyncgp.engine.scheduling._rules import Mating, Members, Newcomer
from asyncgp.engine.workers._fitness import FitnessError
from asyncgp.fitting._form import Form
from asyncgp.population._islands import Islands
from asyncgp.population._plans import Generational, Plan, Ramping, Restarts, SteadyState, VirtualRamping
from asyncgp.problems._call import Call, StoppedEarly
from asyncgp.problems._kind import Problem
from asyncgp.problems._score import Score
from asyncgp.problems.objective._genomes import BitString, Genome, RealVector, Solution
from asyncgp.problems.objective._objective import Objective
from asyncgp.problems.objective._parameters import Choice, Integer, Parameters, Real
from asyncgp.problems.regression._refit import refit
from asyncgp.problems.regression._regression import Regression
from asyncgp.problems.regression.classes._classification import Classification
from asyncgp.problems.regression.classes._classifier import Classifier, JointClassifier
from asyncgp.problems.regression.constraints._declaring import (
    Concave,
    Constraint,
    Convex,
    Decreasing,
    Increasing,
    MaxConstants,
    MaxInputs,
    NotInside,
    Through,
    Within,
)
from asyncgp.problems.regression.evidence._noise import Noise
from asyncgp.problems.regression.evidence._weighing import Evidence, Rival
from asyncgp.trees._custom import Primitive
from asyncgp.trees._walking import Subtree
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.programs._functions import Function
from asyncgp.trees.programs._program import Program
from asyncgp.trees.programs._programs import Programs
from asyncgp.trees.variation._breeding import Breeding

__all__ = [
    "AskTell",
    "BirthLog",
    "BitString",
    "Breeding",
    "Call",
    "CheckpointError",
    "Choice",
    "Classification",
    "Classifier",
    "ClusterError",
    "Concave",
    "Constraint",
    "Convex",
    "Decreasing",
    "Evidence",
    "FitnessError",
    "Form",
    "Formula",
    "Function",
    "Generational",
    "Genome",
    "Increasing",
    "Integer",
    "Islands",
    "JointClassifier",
    "Mating",
    "MaxConstants",
    "MaxInputs",
    "Members",
    "Newcomer",
    "Noise",
    "NotInside",
    "Objective",
    "Parameters",
    "Plan",
    "Primitive",
    "Problem",
    "Program",
    "Programs",
    "Ramping",
    "Real",
    "RealVector",
    "Regression",
    "Report",
    "Restarts",
    "Result",
    "Rival",
    "Run",
    "Score",
    "ScoringRecord",
    "SimulatedClock",
    "Solution",
    "SteadyState",
    "Stop",
    "StoppedEarly",
    "Subtree",
    "Through",
    "Trial",
    "VirtualRamping",
    "Within",
    "evolve",
    "open_run",
    "refit",
    "replay",
    "run",
    "usual_plan",
    "warm_up",
]
