"""A JSON Schema of the experiment file, for editors. It offers keys; the parser has the last word."""

from collections.abc import Mapping
from typing import Any, get_args

from pydantic import TypeAdapter

from tinypareto.constraints.cost import COSTS
from tinypareto.constraints.device import builtin_devices
from tinypareto.constraints.limits import Limits
from tinypareto.constraints.target import Runtime
from tinypareto.data.preprocess import STEPS
from tinypareto.data.settings import EACH_GROUP, DataSettings, ValidationSettings
from tinypareto.experiment.settings import Budget, SearchSettings
from tinypareto.objectives.tasks import TASKS
from tinypareto.search_spaces.custom.pieces import PIECES, Custom
from tinypareto.search_spaces.families import FAMILIES
from tinypareto.search_spaces.hypermodel.space import Source
from tinypareto.settings.base import Settings
from tinypareto.settings.knobs import Range
from tinypareto.training.recipe import Compression, Recipe

Schema = dict[str, Any]

_SCALAR = {"type": ["string", "number", "boolean", "null"]}
_RANGE, _SPACE, _LAYERS = ({"$ref": f"#/$defs/{name}"} for name in ("range", "space", "layers"))


def experiment_schema() -> Schema:
    steps = _list(_tagged({name: _block(step, knobs=True) for name, step in STEPS.items()}))
    data = _block(DataSettings, preprocess=_either(steps, {"enum": list(STEPS)}))
    data["properties"]["test"] = _either(data["properties"]["test"], {"const": EACH_GROUP})
    tasks = [_block(task, knobs=True, name={"const": name}) for name, task in TASKS.items()]
    metrics = dict.fromkeys(metric for task in TASKS.values() for metric in task.metrics)
    keys = {
        "data": data,
        "task": _either({"enum": list(TASKS)}, *tasks),
        "space": _one_or_more(_SPACE),
        "baselines": {"type": "object"},
        "start_from": {"type": ["string", "object"]},
        "training": _block(Recipe, knobs=True),
        "compression": _block(Compression, knobs=True),
        "validation": _block(ValidationSettings),
        "device": _either(
            {"enum": [device.name for device in builtin_devices()]}, {"type": ["string", "object"]}
        ),
        "runtime": _one_or_more({"enum": list(get_args(Runtime))}),
        "constraints": _block(Limits),
        "objectives": _one_or_more({"enum": [*metrics, *COSTS]}),
        "search": _block(SearchSettings),
        "budget": _either({"type": "string"}, _block(Budget)),
        "seed": {"type": "integer", "minimum": 0},
        "sweep": {"type": "object", "additionalProperties": {"type": "array"}},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A tinypareto experiment",
        **_mapping(keys),
        "$defs": {"range": _block(Range), "space": _space(), "layers": _layers()},
    }


def _space() -> Schema:
    families = [_block(family, knobs=True, family={"const": name}) for name, family in FAMILIES.items()]
    custom = _mapping({"family": {"const": Custom.name}, "knobs": {"type": "object"}, "layers": _LAYERS})
    return _either({"enum": list(FAMILIES)}, *families, custom, _block(Source))


def _layers() -> Schema:
    """A layer's setting may name a shared knob, or stand alone, so only the keys are checked."""
    blocks = {
        name: _either(
            _mapping(
                {field: _LAYERS if field in ("layers", "shortcut") else {} for field in piece.model_fields}
            ),
            _SCALAR,
            _RANGE,
            _list(_SCALAR),
            _LAYERS,
        )
        for name, piece in PIECES.items()
    }
    return _list(_tagged(blocks | {"one_of": _LAYERS}))


def _block(kind: type[Settings], knobs: bool = False, **more: Schema) -> Schema:
    return _mapping(more | {name: _field(kind, name, knobs) for name in kind.model_fields})


def _field(kind: type[Settings], name: str, knobs: bool) -> Schema:
    info = kind.model_fields[name]
    inner = [arg for arg in get_args(info.annotation) if isinstance(arg, type) and issubclass(arg, Settings)]
    if inner:  # a block, which may be written as one word; or a list of blocks, such as stages
        block = _block(inner[0], knobs)
        return _either(block, _list(block), _SCALAR)
    plain = TypeAdapter(info.annotation or Any).json_schema()
    # Units, sizes such as 10x4 and lone items are written as text, whatever they become.
    closed = "enum" in plain or plain.get("type") == "boolean"
    value = plain if closed else _either(plain, _SCALAR, {"type": ["array", "object"]})
    if knobs:
        value = _either(value, _list(value), _RANGE, _mapping({"choose": _list(value)}))
    default = info.default
    return value | ({"default": default} if isinstance(default, str | int | float) else {})


def _tagged(blocks: Mapping[str, Schema]) -> Schema:
    """A bare name, or a name with its settings."""
    optional = {name: _either(block, {"type": "null"}) for name, block in blocks.items()}
    return _either({"enum": list(blocks)}, _mapping(optional))


def _mapping(keys: Mapping[str, Schema]) -> Schema:
    return {"type": "object", "properties": dict(keys), "additionalProperties": False}


def _one_or_more(item: Schema) -> Schema:
    return _either(item, _list(item))


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _either(*options: Schema) -> Schema:
    return {"anyOf": list(options)}
