"""Compiled networks on emulated rv32 and Xtensa: their costs, and the error of the predictions.

python -m benchmarks.c_runtime SHARED [--fit]

SHARED is the folder of public models. `--fit` first rewrites the prices, from other networks.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from scipy.optimize import nnls

from tests.c_runtime.graphs import BASE, DETECTOR, int8, noise, random_graph, rare_graphs
from tests.c_runtime.machines import DEVICES, build_counter, emulated
from tests.constraints.targets import PUBLIC_MODELS, public_model
from tinypareto.constraints.c_runtime.kernels import kernel_of, processor_of
from tinypareto.constraints.c_runtime.pricing import PRICES_FILE, around_layers, price_c
from tinypareto.constraints.c_runtime.schedule import schedule
from tinypareto.constraints.c_runtime.work import executed, steps_as_run, written
from tinypareto.network.layers import Dense, InvalidArchitectureError
from tinypareto.network.lowering import lower
from tinypareto.network.opgraph import WEIGHTED
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.search_spaces.families import FAMILIES

FITTED, CHECKED = range(1000, 1080), range(2000, 2040)
SHAPES = ((53, 86, 1), (32, 32, 3), (28, 28, 1), (49, 10, 1), (128, 1, 6))
KNOBS = {
    "tycnn": {
        "kernel": (3, 5, 7),
        "blocks": (1, 2, 3),
        "filters": tuple(range(4, 25, 2)),
        "dilation": (1, 1, 2),
        "depthwise": (False, True),
        "avg_pool": (False, True),
    },
    "ds_cnn": {"filters": (16, 24, 40, 64)},
    "resnet": {"filters": (4, 8, 12)},
    "mobilenet_v1": {"depth": (0.125, 0.25, 0.5), "blocks": (2, 3, 5)},
    "mobilenet_v2": {"depth": (0.25, 0.35, 0.5), "blocks": (2, 3, 4)},
}


def network(seed):
    """Half are random graphs, and half are what a search proposes. A third of each are pruned."""
    if seed % 2:
        return random_graph(seed // 2)
    rng = np.random.default_rng(seed)
    while True:
        name = rng.choice(["tycnn"] * 3 + list(KNOBS))
        family = FAMILIES[name](
            **{knob: values[rng.integers(len(values))] for knob, values in KNOBS[name].items()}
        )
        try:
            body = family.body(SHAPES[rng.integers(len(SHAPES))])
        except InvalidArchitectureError:
            continue
        return int8(body.then(Dense(int(rng.integers(2, 12)))), rng.uniform(0.6, 0.9) * (seed % 3 == 0), seed)


def fit(measure, processor):
    instructions, code = [], []
    for graph in (*map(network, FITTED), *rare_graphs().values()):
        measured, parts = measure(graph, processor), Counter(model=1)
        for step in steps_as_run(schedule(graph)):
            weighted = step.layer.operator.kind in WEIGHTED
            kernel = kernel_of(graph, step, processor_of(DEVICES[processor])) if weighted else None
            instructions.append((executed(step, kernel), measured.layer_instructions[step.layer.position]))
            parts.update(written(step, kernel))
        instructions.append((around_layers(graph), measured.instructions - sum(measured.layer_instructions)))
        code.append((parts, measured.code_bytes))
    return {"instructions": least_relative_error(instructions), "code": least_relative_error(code)}


def least_relative_error(samples):
    parts = sorted({part for counts, _ in samples for part in counts})
    matrix = np.array([[counts.get(part, 0) / total for part in parts] for counts, total in samples])
    prices, _ = nnls(matrix, np.ones(len(samples)))
    return dict(zip(parts, prices.round(3).tolist(), strict=True))


def check(measure, processor, named):
    print(f"\n{processor}: instructions (predicted; software routines), arena + stack, weights + code")
    errors = []
    for name, graph in {**named, **{seed: network(seed) for seed in CHECKED}}.items():
        measured, cost = measure(graph, processor), price_c(graph, DEVICES[processor])
        assert (cost.arena_bytes, cost.weight_bytes) == (measured.arena_bytes, measured.weight_bytes), name
        error = cost.instructions / measured.instructions - 1
        errors.append(
            (error, cost.code_bytes / measured.code_bytes - 1, measured.stack_bytes / cost.stack_bytes)
        )
        if name in named:
            print(
                f"  {name:24}{measured.instructions:12,.0f}",
                f"({error:+.1%}; {measured.routine_instructions:,.0f})",
                f"{measured.arena_bytes:8,} + {measured.stack_bytes}",
                f"{measured.weight_bytes:9,} + {measured.code_bytes:,}",
            )
    for figure, values in zip(
        ("instruction error", "code error", "stack / bound"), np.abs(errors).T, strict=True
    ):
        print(f"  {figure} on {len(values)} networks: mean {values.mean():.1%}, most {values.max():.1%}")


def pricing_time():
    graphs = [network(seed) for seed in CHECKED] + [lower(BASE)]
    started = process_time()
    for graph in graphs:
        price_c(graph, DEVICES["rv32"])
    print(f"price_c: {(process_time() - started) / len(graphs) * 1000:.2f} ms a network, with cold caches")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    named = {
        name: read_tflite(public_model(arguments.shared, name))
        for name in ("base", "base_dilation_2", "base_separable", *PUBLIC_MODELS)
    }
    named |= {"base, 75% pruned": int8(BASE, 0.75), "detector": int8(DETECTOR)}
    with TemporaryDirectory() as scratch:
        counter = build_counter(Path(scratch))

        def measure(graph, processor):
            return emulated(graph, noise(graph, 1), processor, Path(scratch), counter)

        if arguments.fit:
            prices = {processor: fit(measure, processor) for processor in DEVICES}
            PRICES_FILE.write_text(json.dumps(prices, indent=1) + "\n")
        else:
            pricing_time()
        for processor in DEVICES:
            check(measure, processor, named)
