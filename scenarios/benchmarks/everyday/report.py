"""Scores, a line for each table, and the summary."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from scenarios.benchmarks.everyday.tools import OPERONS, Answer


def scored(answer: Answer, y: pd.Series, classes: np.ndarray | None) -> dict[str, Any]:
    """The score is R² or AUC. A row with no prediction is counted, and gets the mean of the others."""
    values = np.array(answer.predictions, float).reshape(len(y), -1)
    is_answered = np.isfinite(values).all(axis=1)
    values[~is_answered] = values[is_answered].mean(axis=0) if is_answered.any() else 1 / values.shape[1]
    line = {"unanswered": int((~is_answered).sum()), "size": answer.size, "formula": answer.formula}
    if classes is None:
        return {"score": r2_score(y, values), "log_loss": None} | line
    auc = np.mean([roc_auc_score(y == label, column) for label, column in zip(classes, values.T, strict=True)])
    return {"score": float(auc), "log_loss": log_loss(y, values, labels=classes)} | line


def _medians(runs: list[dict[str, Any]], measure: str) -> pd.DataFrame:
    """Tables by tools."""
    frame = pd.DataFrame(runs).astype({measure: float})
    return frame.groupby(["table", "tool"])[measure].median().unstack()


def header(tools: list[str]) -> str:
    cells = ["table", *tools, "nodes", "log losses"]
    return f"| {' | '.join(cells)} |\n{'|---' * len(cells)}|"


def row(runs: list[dict[str, Any]], tools: list[str]) -> str:
    """Of one table's runs."""
    scores, sizes, losses = (_medians(runs, each).iloc[0].reindex(tools) for each in ("score", "size", "log_loss"))
    cells = [runs[0]["table"], *(f"{each:.3f}".replace("nan", "") for each in scores)]
    cells += [", ".join(f"{each:.0f}" for each in sizes.dropna()), ", ".join(f"{each:.3f}" for each in losses.dropna())]
    return f"| {' | '.join(cells)} |"


def _share(what: str, margins: pd.Series) -> str:
    """How many margins are at least 0, and which are not."""
    margins = margins.dropna()
    behind = ", ".join(map(str, margins.index[margins < 0]))
    return f"{what}: {(margins >= 0).sum()} of {len(margins)}{f' (not {behind})' if behind else ''}"


def summary(runs: list[dict[str, Any]]) -> str:
    scores, losses = _medians(runs, "score"), _medians(runs, "log_loss")
    if "asyncgp" not in scores:
        return ""
    ours, single = scores["asyncgp"], pd.DataFrame(runs).set_index(["tool", "table", "split"])
    lines = [f"Rows given no prediction: {single['unanswered']['asyncgp'].sum()}"]
    if "linear" in scores:
        gaps = single["score"]["asyncgp"] - single["score"]["linear"]
        lines.append(_share("Tables within 0.01 of the linear model, or above", ours - scores["linear"] + 0.01))
        lines.append(_share("Single runs within 0.1 of it, or above", gaps + 0.1))
        lines.append(_share("Tables with at most its log loss", losses["linear"] - losses["asyncgp"]))
    if "lightgbm" in scores:
        lines.append(_share("Tables within 0.02 of LightGBM, or above", ours - scores["lightgbm"] + 0.02))
    if settings := [each for each in OPERONS if each in scores]:
        lines.append(_share("Tables within 0.005 of Operon, or above", ours - scores[settings].max(axis=1) + 0.005))
    return "\n".join(line for line in lines if not line.endswith(" of 0"))
