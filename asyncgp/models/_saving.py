"""A model as JSON. Formulas are text, which is parsed and never run."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from asyncgp._support._output import PathLike
from asyncgp._support._text import shortened
from asyncgp.models.uncertainty._intervals import Predictive
from asyncgp.models.uncertainty._ranges import Range
from asyncgp.models.uncertainty._saving import predictive_as_plain, read_predictive, read_ranges
from asyncgp.problems.regression.classes._classifier import Classifier, JointClassifier, Predictor, equations_of
from asyncgp.tables._inputs import INPUT_KINDS
from asyncgp.tables._limits import MOST_COLUMNS
from asyncgp.tables._preparation import Preparation
from asyncgp.trees._custom import Primitive
from asyncgp.trees._inputs import checked_names
from asyncgp.trees._vocabulary import Vocabulary
from asyncgp.trees.formulas._formula import Formula
from asyncgp.trees.formulas._parsing import parse

FORMAT, VERSION = "asyncgp model", 2
MOST_BYTES = 20_000_000
MOST_FORMULAS, MOST_NODES = 5000, 500_000  # in all of a file
_LABEL = str | int | float | bool
# Only the spreadsheet export needs these, so a reader of format 1 may ignore them.
_OPTIONAL: dict[str, Any] = {"decimal_commas": (), "has_separator_line": False}


class Parts(NamedTuple):
    """A model's fields. A file may lack the last two."""

    best: Predictor
    front: tuple[Predictor, ...]
    target: str
    preparation: Preparation
    ranges: Mapping[str, Range]
    predictive: Predictive | None


def _own_primitives(formulas: Sequence[Formula]) -> dict[str, int]:
    used = {node.label for formula in formulas for node in formula.root.walk() if node.kind == "function"}
    return {own.name: own.arity for formula in formulas for own in formula._vocabulary.own if own.name in used}


def _is_known(_: Any, value: Any) -> bool:
    return value is not None and value is not False and value != ()


def to_json(parts: Parts) -> str:
    best, front, target, preparation, ranges, predictive = parts
    weighed = [each.formula for each in predictive.explanations] if predictive else []
    classes = list(best.classes) if isinstance(best, Classifier) else []
    if odd := [label for label in classes if not isinstance(label, _LABEL)]:
        raise TypeError(f"only classes that are text or numbers can be saved, not {odd[0]!r}")
    formulas = [list(equations_of(each, target).values()) for each in front]
    content = {
        "format": FORMAT,
        "version": VERSION,
        "target": target,
        "classes": classes,
        **({"joint": True} if isinstance(best, JointClassifier) else {}),
        "best": [each.size for each in front].index(best.size),
        "front": [
            {
                "size": each.size,
                "loss": each.loss if each.loss is not None and math.isfinite(each.loss) else None,
                "formulas": list(map(str, own)),
            }
            for each, own in zip(front, formulas, strict=True)
        ],
        "primitives": _own_primitives([formula for own in [*formulas, weighed] for formula in own]),
        "inputs": [{"kind": each.kind, **attrs.asdict(each, filter=_is_known)} for each in preparation.inputs],
        "columns": preparation.columns,
        "outputs": preparation.outputs,
    }
    content |= {name: value for name, usual in _OPTIONAL.items() if (value := getattr(preparation, name)) != usual}
    content |= {"ranges": ranges} if ranges else {}
    content |= {"intervals": predictive_as_plain(predictive)} if predictive else {}
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def _field(content: dict[str, Any], name: str, kind: Any, each: Any = object) -> Any:
    if name not in content:
        raise ValueError(f"{name!r} is missing")
    value = content[name]
    if not isinstance(value, kind) or (kind is list and not all(isinstance(item, each) for item in value)):
        raise ValueError(f"{name!r} cannot be {shortened(repr(value))}")
    return value


def _check_count(count: int, most: int, what: str) -> None:
    if count > most:
        raise ValueError(f"it has more than {most:,} {what}")


def _read_preparation(content: dict[str, Any]) -> Preparation:
    inputs = []
    for entry in _field(content, "inputs", list, dict):
        if (kind := _field(entry, "kind", str)) not in INPUT_KINDS:
            raise ValueError(f"an input's kind cannot be {shortened(kind)!r}")
        inputs.append(INPUT_KINDS[kind](**{name: value for name, value in entry.items() if name != "kind"}))
    # Before the names are made, since each indicator's repeats its column's.
    widths = [each.width for each in inputs]
    _check_count(sum(widths), MOST_COLUMNS, "variables")
    letters = sum(width * len(each.column) for width, each in zip(widths, inputs, strict=True))
    _check_count(letters, MOST_BYTES, "characters in its variables' names")
    columns, outputs = (tuple(_field(content, name, list, str)) for name in ("columns", "outputs"))
    if not {each.column for each in inputs} <= set(columns) - set(outputs):
        raise ValueError("an input is not among the columns")
    content = _OPTIONAL | content
    commas = tuple(content["decimal_commas"] and _field(content, "decimal_commas", list, str))
    return Preparation(tuple(inputs), columns, outputs, commas, _field(content, "has_separator_line", bool))


def _read_parts(content: dict[str, Any], vocabulary: Vocabulary) -> Parts:
    preparation = _read_preparation(content)
    variables, classes = checked_names(preparation.variables), _field(content, "classes", list, _LABEL)
    entries = _field(content, "front", list, dict)
    _check_count(len(entries) * max(len(classes), 1), MOST_FORMULAS, "formulas")
    _check_count(sum(max(_field(entry, "size", int), 0) for entry in entries), MOST_NODES, "nodes")
    front: list[Predictor] = []
    classifier = JointClassifier if "joint" in content and _field(content, "joint", bool) else Classifier
    nodes = 0
    for entry in entries:
        loss, texts = _field(entry, "loss", float | int | None), _field(entry, "formulas", list, str)
        loss = None if loss is None else float(loss)
        if len(texts) != (len(classes) if len(classes) > 2 else 1):
            raise ValueError(f"an entry of the front has {len(texts)} formulas")
        formulas = []
        for text in texts:
            tree = parse(text, variables, vocabulary)[0]
            _check_count(nodes := nodes + len(tree), MOST_NODES, "nodes")  # a table of effects has more than its size
            formulas.append(Formula(tree, variables, None if classes else loss, vocabulary))
        if sum(each.size for each in formulas) != entry["size"]:
            raise ValueError(f"the formula of size {entry['size']} has another size")
        front.append(classifier(classes, formulas, loss) if classes else formulas[0])
    if not 0 <= (best := _field(content, "best", int)) < len(front):
        raise ValueError(f"'best' is {best}, but the front has {len(front)} entries")

    def parsed(text: str) -> Formula:
        return Formula(parse(text, variables, vocabulary)[0], variables, None, vocabulary)

    ranges = read_ranges(_field(content, "ranges", dict)) if "ranges" in content else {}
    predictive = read_predictive(_field(content, "intervals", dict), parsed) if "intervals" in content else None
    return Parts(front[best], tuple(front), _field(content, "target", str), preparation, ranges, predictive)


def _read_json(path: PathLike) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            raw = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise type(error)(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > MOST_BYTES:
        raise ValueError(f"{path} is not a model: a model has at most {MOST_BYTES:,} bytes")
    try:
        content = json.loads(raw)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a model: it is not JSON ({error})") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"{path} is not a model; `asyncgp fit --save` and `Model.save` write one")
    return content


def _check_supplied(path: PathLike, wanted: dict[str, Any], vocabulary: Vocabulary) -> None:
    supplied = {each.name: each.arity for each in vocabulary.own}
    for name, arity in wanted.items():
        if supplied.get(name) != arity:
            raise ValueError(
                f"{path} uses a primitive of its maker's own, {name!r} of {arity} argument(s); "
                "supply it in Python with Model.load(path, primitives=[...])"
            )


def from_file(path: PathLike, primitives: Sequence[Primitive]) -> Parts:
    content, vocabulary = _read_json(path), Vocabulary.of(primitives)
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(f"{path} has format {version}, but this asyncgp reads up to {VERSION}; install a newer one")
    if isinstance(content.get("primitives"), dict):
        _check_supplied(path, content["primitives"], vocabulary)
    try:
        if version not in range(1, VERSION + 1):
            raise ValueError(f"'version' cannot be {shortened(repr(version))}")
        return _read_parts(content, vocabulary)
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {shortened(str(error.args[0]), 300)}") from None
