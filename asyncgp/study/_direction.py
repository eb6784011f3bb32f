"""Whether a higher or a lower loss is better."""

import math
from typing import Any

import numpy as np

# The columns of the tables of runs and of rounds that hold the problem's own loss.
LOSS_COLUMNS = ("loss", "lowest_loss", "best_loss", "leader_loss", "median_loss")


def maximizes(problem: Any) -> bool:
    return bool(getattr(problem, "maximize", False))


def sign_for(maximize: bool) -> int:
    """Times this, lower is better."""
    return -1 if maximize else 1


def described_as_maximizing(problem: str) -> bool:
    """The files of version 0.1.0 say so only in the problem's description."""
    return "'maximize': True, 'executor': " in problem


def mended_losses(loss: Any) -> dict[str, Any]:
    """For a maximising run, version 0.1.0 saved the front's worst loss, and +inf if nothing was fit."""
    loss = np.where(loss == math.inf, -math.inf, loss).tolist()
    return {"loss": loss, "lowest_loss": loss}
