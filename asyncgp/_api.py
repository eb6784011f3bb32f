"""The public names."""

from asyncgp.engine._ask_tell import AskTell, Trial
from asyncgp.engine._birth_log import BirthLog
from asyncgp.engine._blocking import run
from asyncgp.engine._clock import SimulatedClock
from asyncgp.engine._fitness import FitnessError
from asyncgp.engine._options import usual_plan
from asyncgp.engine._plans import Generational, Plan, Ramping, Restarts, SteadyState, VirtualRamping
from asyncgp.engine._refit import refit
from asyncgp.engine._replay import replay
from asyncgp.engine._results import Report, Result
from asyncgp.engine._rules import Members, Newcomer
from asyncgp.engine._run import Run, evolve, open_run
from asyncgp.engine._stop import Stop
from asyncgp.engine._warm_up import warm_up
from asyncgp.engine.cluster._connection import ClusterError
from asyncgp.engine.saving._files import CheckpointError
from asyncgp.problems._classification import Classification
from asyncgp.problems._classifier import Classifier
from asyncgp.problems._genomes import BitString, Genome, RealVector, Solution
from asyncgp.problems._kind import Problem
from asyncgp.problems._objective import Objective
from asyncgp.problems._regression import Regression
from asyncgp.trees._breeding import Breeding
from asyncgp.trees._custom import Primitive
from asyncgp.trees._formula import Formula
from asyncgp.trees._functions import Function
from asyncgp.trees._program import Program
from asyncgp.trees._programs import Programs
from asyncgp.trees._walking import Subtree

__all__ = [
    "AskTell",
    "BirthLog",
    "BitString",
    "Breeding",
    "CheckpointError",
    "Classification",
    "Classifier",
    "ClusterError",
    "FitnessError",
    "Formula",
    "Function",
    "Generational",
    "Genome",
    "Members",
    "Newcomer",
    "Objective",
    "Plan",
    "Primitive",
    "Problem",
    "Program",
    "Programs",
    "Ramping",
    "RealVector",
    "Regression",
    "Report",
    "Restarts",
    "Result",
    "Run",
    "SimulatedClock",
    "Solution",
    "SteadyState",
    "Stop",
    "Subtree",
    "Trial",
    "VirtualRamping",
    "evolve",
    "open_run",
    "refit",
    "replay",
    "run",
    "usual_plan",
    "warm_up",
]
