"""What users' rules remember, in a form that a checkpoint holds and gives back unchanged."""

from typing import Any

import numpy as np


def packed_state(value: Any) -> Any:
    """A copy. Containers are tagged, since JSON alone would turn tuples into lists and all keys into text."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return {"array": value.flatten(), "shape": value.shape if isinstance(value, np.ndarray) else None}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is dict:
        return {"dict": [[packed_state(key), packed_state(each)] for key, each in value.items()]}
    if type(value) in (list, tuple):
        return {type(value).__name__: list(map(packed_state, value))}
    raise TypeError(
        "members.state goes into the checkpoint, so it may hold only None, numbers, text, arrays of numbers, and "
        f"plain lists, tuples and dicts of those, not a {type(value).__name__}"
    )


def unpacked_state(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    if "array" in saved:
        return saved["array"][0] if saved["shape"] is None else saved["array"].reshape(saved["shape"]).copy()
    if "dict" in saved:
        return {unpacked_state(key): unpacked_state(each) for key, each in saved["dict"]}
    return [*map(unpacked_state, saved["list"])] if "list" in saved else tuple(map(unpacked_state, saved["tuple"]))
