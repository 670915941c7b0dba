"""Keras's layers as the pieces of a custom space, with batch norm and activations fused."""

import re
from typing import Any

from pydantic import ValidationError

from tinypareto.search_spaces.custom import pieces
from tinypareto.search_spaces.custom.pieces import PIECES, Custom, Piece
from tinypareto.search_spaces.hypermodel.graph import Call, Fork, Row, items, row_of

_ACTIVATIONS = {"linear": "none", "relu": "relu", "relu6": "relu6"}
_OUTPUTS = ("linear", "softmax", "sigmoid")
_KINDS = {
    "Conv": "conv",
    "SeparableConv": "conv",
    "DepthwiseConv": "depthwise",
    "Dense": "dense",
    "Dropout": "dropout",
    "MaxPooling": "max_pool",
    "AveragePooling": "average_pool",
    "GlobalMaxPooling": "global_max",
    "GlobalAveragePooling": "global_average",
}
# The one value of each that the trainer has.
_FIXED = {
    "groups": 1,
    "depth_multiplier": 1,
    "data_format": "channels_last",
    "negative_slope": 0,
    "threshold": 0,
}


def convert(model: dict[str, Any]) -> Custom:
    """Without the output layer, which is the task's, and the input's scaling, which is `zscore`'s."""
    row = row_of(model)
    while row and isinstance(row[0], Call) and _only_prepares(row[0]):
        row = row[1:]
    end = len(row) - (bool(row) and _is(row[-1], "Softmax", "Activation"))
    if end and _is(row[end - 1], "Dense"):
        row = row[: end - 1]
    return Custom(layers=_pieces(row))


def _only_prepares(call: Call) -> bool:
    """Or gives a sample its channel axis, which it has here already."""
    shape = items(call.config.get("target_shape", []))
    adds_channel = call.kind == "Reshape" and shape[-1] == 1 and call.rank in (len(shape), len(shape) + 1)
    return adds_channel or call.kind in ("Rescaling", "Normalization")


def _is(step: Call | Fork, *kinds: str) -> bool:
    """Whether it is one of these `kinds`, with the activation of an output layer."""
    return (
        isinstance(step, Call) and step.kind in kinds and step.config.get("activation", "linear") in _OUTPUTS
    )


def _pieces(row: Row) -> tuple[Piece, ...]:
    done: list[Piece] = []
    for step in row:
        if isinstance(step, Fork):
            inner = {"layers": _pieces(step.branch), "shortcut": _pieces(step.shortcut)}
            done.append(pieces.Residual(**inner, activation="none"))
            continue
        for name, value in _FIXED.items():
            if step.config.get(name, value) != value:
                raise step.refused(f"with {name}={step.config[name]!r}. Only {value!r} is supported")
        if step.kind == "BatchNormalization":
            _normalize(done, step)
        elif step.kind in ("Activation", "ReLU"):
            _activate(done, step)
        elif step.kind != "Flatten":  # a dense layer flattens its input
            done.append(_piece(step))
    return tuple(done)


def _piece(call: Call) -> Piece:
    config, base = call.config, re.sub(r"[12]D$", "", call.kind)
    if base not in _KINDS:
        known = ", ".join([*_KINDS, "BatchNormalization", "ReLU", "Flatten"])
        fix = "Use 'training.augment'" if base.startswith("Random") else f"Use {known} and Add"
        raise call.refused(f"which is not supported. {fix}")
    word = _KINDS[base]
    settings: dict[str, Any] = {key: config[key] for key in ("filters", "units", "rate") if key in config}
    if "activation" in config:
        settings |= {"activation": _activation(call), "batch_norm": False}
    if word == "dense" and (call.rank or 2) > 2:  # Keras applies it to each cell of a map
        word, settings["filters"], settings["kernel"] = "conv", settings.pop("units"), 1
    if "kernel_size" in config:
        windows = {"kernel": "kernel_size", "stride": "strides", "dilation": "dilation_rate"}
        settings |= {ours: _window(config[theirs]) for ours, theirs in windows.items()}
        settings["padding"] = config["padding"]
        settings |= {"separable": base != "Conv"} if word == "conv" else {"bias": config["use_bias"]}
    if "pool_size" in config:
        settings["size"] = _window(config["pool_size"])
        if _window(config["strides"]) != settings["size"] or config["padding"] != "valid":
            raise call.refused("which overlaps or pads. Leave its strides and padding at their defaults")
    try:
        return PIECES[word](**settings)
    except ValidationError as error:
        fault = error.errors()[0]
        raise call.refused(f"whose {fault['loc'][0]}, {fault['input']!r}, is not supported") from None


def _window(sides: Any) -> int | str:
    rows, columns = [*items(sides), 1][:2]
    return int(rows) if rows == columns else f"{rows}x{columns}"


def _activation(call: Call) -> str:
    name = call.config.get("activation")
    if call.kind == "ReLU":
        name = {None: "relu", 6: "relu6"}.get(most := call.config["max_value"], f"ReLU up to {most}")
    if not isinstance(name, str) or name not in _ACTIVATIONS:
        raise call.refused(f"whose activation, {name!s:.60}, is not supported. Use relu, relu6 or none")
    return _ACTIVATIONS[name]


def _normalize(done: list[Piece], call: Call) -> None:
    """Where it cannot be folded into the layer before, it ships as a 1 x 1 depthwise convolution."""
    axis = call.config["axis"]
    if (axis[0] if isinstance(axis, list) else axis) not in (-1, (call.rank or 0) - 1):
        raise call.refused("which is not along the channels")
    last = dict(done[-1]) if done else {}
    if last.get("activation") == "none" and last.get("batch_norm") is False:
        done[-1] = done[-1].model_copy(update={"batch_norm": True})
    elif call.rank == 2 or "units" in last:
        raise call.refused("which cannot be folded. Put it between a Dense layer and its activation")
    else:
        done.append(pieces.Depthwise(kernel=1, activation="none"))


def _activate(done: list[Piece], call: Call) -> None:
    if (activation := _activation(call)) == "none":
        return
    # A ReLU gives the same before a max pool as after it, and the same before dropout.
    passed = ("max_pool", "global_max", *["dropout"] * (activation == "relu"))
    at = next((at for at in reversed(range(len(done))) if done[at].name not in passed), None)
    if at is None or getattr(done[at], "activation", None) not in ("none", activation):
        raise call.refused("which cannot be fused. Put it after a convolution, a Dense layer or an Add")
    done[at] = done[at].model_copy(update={"activation": activation})
