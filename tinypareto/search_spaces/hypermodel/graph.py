"""A Keras model's configuration as layers in a row, with residual branches. Keras 3's and tf_keras's."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

MAX_LAYERS = 1000
_ADDITIONS = ("Add", "__operators__.add", "math.add")


class UnsupportedError(Exception):
    """The message follows the name of the build function."""


@dataclass(frozen=True, eq=False)
class Call:
    kind: str
    config: dict[str, Any]
    rank: int | None  # of its input, with the batch axis; None in a model that has no input shape

    def refused(self, why: str) -> UnsupportedError:
        return UnsupportedError(f"has a {self.kind} layer, '{self.config.get('name')}', {why}.")


@dataclass(frozen=True, eq=False)
class Fork:
    branch: "Row"
    shortcut: "Row"


Row = list[Call | Fork]


def row_of(model: dict[str, Any]) -> Row:
    """Models within the model are spelled out."""
    config = model["config"]
    if not isinstance(layers := config.get("layers"), list):
        raise UnsupportedError(
            f"returns a subclassed model, {model['class_name']}. Build a Sequential or a functional one."
        )
    if len(layers) > MAX_LAYERS:
        raise UnsupportedError(f"has more than {MAX_LAYERS:,} layers, the limit.")
    if "output_layers" not in config:
        return [step for layer in layers for step in _steps(layer)]
    inputs, outputs = (list(_sources(config[ends])) for ends in ("input_layers", "output_layers"))
    if len(inputs) != 1 or len(outputs) != 1:
        raise UnsupportedError("has several inputs or outputs. Keep one of each.")
    rows: dict[str, Row] = {inputs[0]: []}
    for layer in (layer for layer in layers if layer["name"] != inputs[0]):
        if len(layer["inbound_nodes"]) != 1:
            raise _call(layer).refused("which is called more than once. Make a new layer for each call")
        sources = [rows[name] for name in _sources(layer["inbound_nodes"])]
        if _call(layer).kind in _ADDITIONS and len(sources) == 2:
            rows[layer["name"]] = _added(*sources)
        elif len(sources) == 1:
            rows[layer["name"]] = [*sources[0], *_steps(layer)]
        else:
            raise _call(layer).refused("which joins layers. Only the sum of two is supported")
    uses = Counter[Call]()
    for call in _calls(rows[outputs[0]]):
        uses[call] += 1
        if uses[call] > 1:
            raise call.refused("whose result crosses from one residual branch to another. Nest the branches")
    return rows[outputs[0]]


def _added(first: Row, second: Row) -> Row:
    shared = sum(a is b for a, b in zip(first, second, strict=False))
    shortcut, branch = sorted((first[shared:], second[shared:]), key=len)
    return [*first[:shared], Fork(branch, shortcut)]


def _steps(layer: dict[str, Any]) -> Row:
    if layer["class_name"] == "InputLayer":
        return []
    return row_of(layer) if "layers" in layer["config"] else [_call(layer)]


def _call(layer: dict[str, Any]) -> Call:
    config, shape = layer["config"], (layer.get("build_config") or {}).get("input_shape")
    kind = config["function"] if layer["class_name"] == "TFOpLambda" else layer["class_name"]
    return Call(kind, config, len(items(shape)) if shape else None)


def items(stored: Any) -> list[Any]:
    """tf_keras wraps a tuple in a mapping."""
    return list(stored.get("items", ()) if isinstance(stored, dict) else stored)


def _sources(inbound: Any) -> Iterator[str]:
    """Both formats name a tensor as [layer, call, output], at different depths."""
    if isinstance(inbound, list) and [type(part) for part in inbound[:3]] == [str, int, int]:
        yield inbound[0]
        inbound = inbound[3:]
    for part in (
        inbound.values() if isinstance(inbound, dict) else inbound if isinstance(inbound, list) else ()
    ):
        yield from _sources(part)


def _calls(row: Row) -> Iterator[Call]:
    for step in row:
        yield from _calls([*step.branch, *step.shortcut]) if isinstance(step, Fork) else [step]
