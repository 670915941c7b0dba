"""What a step's code consists of, and how often each part of it runs. Fitted prices turn these into costs."""

from collections.abc import Iterator
from math import prod

from tinypareto.constraints.c_runtime.kernels import Kernel
from tinypareto.constraints.c_runtime.layers import AVERAGES, LOOKUPS
from tinypareto.constraints.c_runtime.schedule import Schedule, Step
from tinypareto.network.layers import Pair
from tinypareto.network.opgraph import POOLS

UNROLLED_POOL = 9  # the most values in a pool that is written out

Counts = dict[str, float]


def steps_as_run(plan: Schedule) -> Iterator[Step]:
    """Each step, less the last rows of its result if the next step never asks for them."""
    for chain in plan.chains:
        wanted = chain[-1].layer.result.height
        for step in reversed(chain):
            step = step._replace(layer=step.layer._replace(result=step.layer.result._replace(height=wanted)))
            yield step
            wanted = _rows_read(step)


def executed(step: Step, kernel: Kernel | None) -> Counts:
    layer, kind = step.layer, step.layer.operator.kind
    outputs = prod(layer.result)
    counts: Counts = {"row": layer.result.height} | _window(step)
    if kernel:
        return counts | _weighted(step, kernel)
    if kind in (*POOLS, "MEAN"):
        rows, columns = _pooled(step)
        turns = outputs * layer.window[0] // rows
        name = f"{'unrolled' if rows * columns <= UNROLLED_POOL else 'looped'} {_name(kind)}"
        return counts | {
            name: turns,
            f"{name} value": turns * rows * columns,
            "pool pixel": turns / layer.result.channels,
            "pool row": turns * rows * (rows * columns > UNROLLED_POOL and columns > 1),
            "quotient": outputs * (kind in AVERAGES),
        }
    if kind == "SOFTMAX":
        counts["softmax sum"] = layer.result.width
    return counts | {"copied byte" if kind == "CONCATENATION" else _name(kind): outputs}


def written(step: Step, kernel: Kernel | None) -> Counts:
    kind = step.layer.operator.kind
    counts: Counts = {"window": bool(step.window), "padding": step.layer.padded}
    if not kernel:
        taps = prod(_pooled(step))
        return counts | {_name(kind): 1, "pool value": taps if 1 < taps <= UNROLLED_POOL else 0}
    block = kernel.block
    return counts | {
        "dense" if kernel.nonzeros is None else "sparse": 1,
        "loop": sum(loop.turns > 1 for loop in kernel.loops) + (step.layer.result.width > block.pixels),
        "product": block.pixels * block.filters * block.taps,
        "load": block.loads + block.filters * block.taps,
        "sum": block.pixels * block.filters,
        "pixel": block.pixels,
    }


def _name(kind: str) -> str:
    return "average" if kind in AVERAGES else "lookup" if kind in LOOKUPS else kind.lower()


def _pooled(step: Step) -> Pair:
    """The rows and columns that one call takes in."""
    return (1, step.layer.window[1]) if step.folds else step.layer.window


def _rows_read(step: Step) -> int:
    layer = step.layer
    if not step.window or step.folds:
        return layer.source.height
    reach = step.window.rows + (layer.result.height - 1) * layer.stride[0]
    return min(layer.source.height, reach - layer.padding[0][0])


def _window(step: Step) -> Counts:
    if not step.window:
        return {}
    if step.folds:
        return {"window row": step.layer.source.height}
    layer, (rows, pitch, size, _) = step.layer, step.window
    later = layer.result.height - 1
    entering = rows + later * layer.stride[0]
    real = _rows_read(step)
    return {
        "window row": entering,
        "copied row": 0 if step.streamed else real,
        "slid byte": later * (rows - layer.stride[0]) * pitch,
        "filled byte": layer.padded * (size + (entering - real) * pitch),
        "copied byte": 0 if step.streamed else real * layer.source.row_bytes,
    }


def _weighted(step: Step, kernel: Kernel) -> Counts:
    (height, width, filters), block = step.layer.result, kernel.block
    places = height * -(-width // block.pixels)
    blocks = places * filters // block.filters
    sums = block.pixels * block.filters
    counts: Counts = {
        "filter block": height * filters // block.filters,
        "block": blocks,
        "block's filter": blocks * block.filters * (block.filters > 1),
        "output" if block.filters > 1 else "lone filter's output": blocks * sums,
    }
    loops = [loop.turns for loop in kernel.loops]
    if kernel.nonzeros is not None:
        turns = places * kernel.nonzeros
        return counts | {
            "sparse list" if prod(loops) > 1 else "lone sparse list": blocks * prod(loops),
            "sparse weight": turns,
            "sparse product": turns * sums,
            "sparse far load": turns * block.far_loads,
        }
    loops[-1] //= block.taps
    turns, loops = blocks * prod(loops), [count for count in loops if count > 1]
    return counts | {
        "outer turn": blocks * sum(prod(loops[:depth]) for depth in range(1, len(loops))),
        "turn": turns * bool(loops),
        "overlapping product" if block.overlapping else "product": turns * sums * block.taps,
        "load": turns * block.loads,
        "far load": turns * block.far_loads,
        "weight": turns * block.filters * block.taps,
    }
