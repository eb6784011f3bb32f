"""The value of `--class-weight`."""

import argparse
import re

# A label may itself hold a comma or an equals sign, as "<=50K" does.
_ENTRY = re.compile(r"\s*(.+?)\s*=\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(?:,|$)")


def class_weights(text: str) -> str | dict[str, float]:
    if text == "balanced":
        return text
    if not text or _ENTRY.sub("", text):
        raise argparse.ArgumentTypeError(f"give balanced, or classes and weights such as yes=5,no=1, not {text!r}")
    return {label: float(weight) for label, weight in _ENTRY.findall(text)}
