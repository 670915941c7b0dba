"""Fit the operator model to instruction counts, check it on whole models, and calibrate each chip.

    python -m benchmarks.pricing_fit FOLDER [--write]

`pricing_rv32.csv` has single operators of random shapes, counted on emulated rv32 (see docs/costs.md). The
whole models of `tests/reference/tflm_32bit.csv` take no part in the fit, so each of its rows is held out.
FOLDER holds those models as .tflite files, at any depth.
"""

import argparse
import csv
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from tests.constraints.operator_samples import activation, operator_sample
from tinypareto.constraints.device import Chip, builtin_devices
from tinypareto.constraints.latency import INSTRUCTIONS_FILE, instructions, operator_ms
from tinypareto.constraints.loops import loops
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import AveragePool, Conv, Dense, DepthwiseConv, MaxPool
from tinypareto.network.lowering import lower
from tinypareto.network.tflite_reader import read_tflite

REFERENCE = Path(__file__).parents[1] / "tests" / "reference"
COUNTS = Path(__file__).with_name("pricing_rv32.csv")


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def architecture_of(row):
    """None for an operator that no layer lowers to."""
    shape, window, stride, dilation = (
        tuple(map(int, row[key].split("x"))) for key in ("input", "window", "stride", "dilation")
    )
    layers = {
        "CONV_2D": Conv(int(row["filters"]), window, stride, dilation, row["padding"]),
        "DEPTHWISE_CONV_2D": DepthwiseConv(window, stride, dilation, row["padding"]),
        "FULLY_CONNECTED": Dense(int(row["filters"])),
        "MAX_POOL_2D": MaxPool(window),
        "AVERAGE_POOL_2D": AveragePool(window),
    }
    return Architecture.start(shape).then(layers[row["operator"]]) if row["operator"] in layers else None


def graph_of(row):
    if architecture := architecture_of(row):
        return lower(architecture)
    shape = tuple(map(int, row["input"].split("x")))
    graph = operator_sample(row["operator"].removeprefix("BROADCAST_"), shape)
    if not row["operator"].startswith("BROADCAST_"):
        return graph
    constant = replace(activation(shape[-1:]), constant=True, data=bytes(range(shape[-1])))
    operator = replace(graph.operators[0], inputs=(0, len(graph.tensors)))
    return replace(graph, tensors=(*graph.tensors, constant), operators=(operator,))


def fit():
    """Each kernel's instructions a loop, by least relative error, and each row's error when left out."""
    rows = defaultdict(list)
    for row in table(COUNTS):
        graph = graph_of(row)
        found = {
            loops(graph, graph.operators[0], key == "esp_nn"): row[key] for key in ("reference", "esp_nn")
        }
        for (kernel, counts), measured in found.items():
            rows[kernel].append(np.array(counts) / int(measured))
    fitted, errors = {}, {}
    for kernel, scaled in sorted(rows.items()):
        x, ones = np.array(scaled), np.ones(len(scaled))
        fitted[kernel] = nnls(x, ones)[0].round(2).tolist()
        errors[kernel] = [abs(x[i] @ nnls(np.delete(x, i, 0), ones[1:])[0] - 1) for i in range(len(x))]
    return fitted, errors


def s3_speedups():
    """The shapes are those of the S3's rows in esp_nn_kernels.csv, in their order."""
    ticks = [
        int(row["esp_nn_ticks"]) for row in table(REFERENCE / "esp_nn_kernels.csv") if "S3" in row["chip"]
    ]
    start = Architecture.start
    timed = {
        0: operator_sample("ADD", (1, 1, 1615)),
        1: operator_sample("MUL", (1, 1, 1615)),
        2: lower(start((10, 10, 64)).then(Conv(64, (1, 1)))),
        3: lower(start((8, 8, 16)).then(Conv(16, (1, 1)))),
        4: lower(start((8, 8, 3)).then(Conv(64, (3, 3), padding="valid"))),
        5: lower(start((18, 18, 16)).then(DepthwiseConv((3, 3), padding="valid"))),
        # As many windows as a 3 x 3 pool with stride 1 has on a 16 x 16 map.
        7: lower(start((48, 48, 16)).then(MaxPool((3, 3)))),
        8: lower(start((48, 48, 16)).then(AveragePool((3, 3)))),
    }
    ratios = defaultdict(list)
    for row, graph in timed.items():
        operator = graph.operators[0]
        ratios[loops(graph, operator)[0]].append(instructions(graph, operator) / ticks[row])
    return {kernel: round(float(np.exp(np.log(found).mean())), 1) for kernel, found in ratios.items()}


def total(graph, esp_nn):
    return sum(instructions(graph, operator, esp_nn) for operator in graph.operators)


def report_models(folder):
    graphs = {path.stem: path for path in folder.rglob("*.tflite")}
    for row in table(REFERENCE / "tflm_32bit.csv"):
        graph = read_tflite(graphs[row["model"]].read_bytes())
        for esp_nn, key in (
            (True, "rv32_instructions_esp_nn"),
            (False, "rv32_instructions_reference_kernels"),
        ):
            print(f"{row['model']:16} {key:36} {total(graph, esp_nn) / int(row[key]) - 1:+.1%}")
    graph = read_tflite(graphs["person_detect"].read_bytes())
    published = {
        row["chip"].lower(): row for row in table(REFERENCE / "esp_nn_models.csv") if "96" in row["model"]
    }
    for device in (device for device in builtin_devices() if isinstance(device, Chip)):
        row = published[device.name]
        unit = device.model_copy(update={"cycles_per_instruction": 1})
        fast = int(row["ms_with_esp_nn"]) / sum(operator_ms(graph, op, unit) for op in graph.operators)
        slow = int(row["ms_without_esp_nn"]) * device.mhz * 1000 / total(graph, esp_nn=False)
        print(f"{device.name:9} cycles an instruction: {fast:.3f} in ESP-NN, {slow:.3f} in reference kernels")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the product's fitted counts")
    arguments = parser.parse_args()
    fitted, errors = fit()
    for kernel, found in errors.items():
        print(
            f"{kernel:26} {len(found):3} rows, error: median {np.median(found):.1%}, worst {max(found):.1%}"
        )
    if arguments.write:
        lines = ",\n".join(f'  "{kernel}": {json.dumps(counts)}' for kernel, counts in fitted.items())
        INSTRUCTIONS_FILE.write_text(f"{{\n{lines}\n}}\n")
    print("S3 speed-ups:", s3_speedups())
    report_models(arguments.folder)


if __name__ == "__main__":
    main()
