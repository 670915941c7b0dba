"""Fit the NCS2's latency to the tables of Yrjänäinen (2020), and print the leave-one-out errors.

Usage: python -m benchmarks.ncs2_fit
"""

import csv
import json
from collections import Counter, namedtuple
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from tinypareto.constraints import ncs2_latency as model
from tinypareto.constraints.ncs2 import work_of
from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.network.lowering import lower
from tinypareto.objectives.detection.task import Detection
from tinypareto.objectives.reidentification.task import Reidentification
from tinypareto.search_spaces.families import FAMILIES

REFERENCE = Path(__file__).parents[1] / "tests" / "reference"
CLOCKS = (600, 1400)
SYSTEM_MHZ = 600  # the system's table is said to be of 1400 MHz, but follows the timings at 600
SYSTEM_DETECTOR = ("mobilenet_v2", "ssd")  # the table does not name it
SYSTEM_COLUMNS = {"stick": "fps_both_on_ncs2", "host": "fps_reid_on_pi_cpu"}
ANCHORS = 6  # the TensorFlow Object Detection API's, on all maps but the first
# MobileNets wait for memory, so the tables cannot price a MAC. This is the advertised 1 TOPS.
LEAST_MS = {"mac": 2e-9}

Network = namedtuple("Network", "family head resolution depth")  # an embedder has no head
Timing = namedtuple("Timing", "network counts ms")


def rows(name):
    with (REFERENCE / f"ncs2_{name}.csv").open() as file:
        return list(csv.DictReader(file))


def embedder(row, prefix=""):
    return Network("mobilenet_v2", None, int(row[f"{prefix}resolution"]), float(row[f"{prefix}depth"]))


def detector(row):
    return Network(row["backbone"], row["head"], int(row["resolution"]), float(row["depth"]))


@cache
def graph_of(network):
    shape = (network.resolution, network.resolution, 3)
    task = Detection(head=network.head, anchors=ANCHORS) if network.head else Reidentification()
    body = FAMILIES[network.family](depth=network.depth).body(shape)
    return lower(task.network(body, ("person",), Pipeline(SampleSpec(shape=shape), ())))


@cache
def counts_of(network, mhz, placement="stick"):
    graph = graph_of(network)
    work = [work_of(graph, operator) for operator in graph.operators]
    if placement == "host":
        macs, values, _ = map(sum, zip(*work, strict=True))
        return Counter(model.cpu_counts(macs, values, mhz))
    around = Counter(model.call_counts(graph.input.size, bool(network.head), mhz))
    return sum((Counter(model.operator_counts(*part)) for part in work), around)


def timings(table, network_of, ms_of, placement="stick"):
    return [
        Timing(network_of(row), counts_of(network_of(row), mhz, placement), ms_of(row, mhz))
        for row in rows(table)
        for mhz in CLOCKS
    ]


def fit(measured):
    """Least squares on the relative error, with no term below `LEAST_MS` or 0."""
    terms = list(dict.fromkeys(term for timing in measured for term in timing.counts))
    matrix = np.array([[timing.counts[term] / timing.ms for term in terms] for timing in measured])
    scale, least = matrix.max(axis=0), np.array([LEAST_MS.get(term, 0) for term in terms])
    return dict(zip(terms, least + nnls(matrix / scale, 1 - matrix @ least)[0] / scale, strict=True))


def predict(constants, counts):
    return sum(constants[term] * count for term, count in counts.items())


def leave_one_out(tested, measured):
    """The mean relative error, each network being left out at both clocks."""
    errors = []
    for timing in tested:
        constants = fit([other for other in measured if other.network != timing.network])
        errors.append(abs(predict(constants, timing.counts) / timing.ms - 1))
    return float(np.mean(errors))


def fit_system(constants, placement):
    """The one term of a placement, and the errors of the frame rate with each row left out of its fit."""
    busy, frames = [], []
    for row in rows("system"):
        first = Network(*SYSTEM_DETECTOR, int(row["detector_resolution"]), float(row["detector_depth"]))
        detector_ms = predict(constants, counts_of(first, SYSTEM_MHZ))
        person_ms = predict(constants, counts_of(embedder(row, "reid_"), SYSTEM_MHZ, placement))
        busy.append(model.busy_ms(detector_ms, person_ms, int(row["persons"]), placement))
        frames.append(1000 / float(row[SYSTEM_COLUMNS[placement]]))
    busy, frames = np.array(busy), np.array(frames)

    def overhead(kept):
        return np.average((frames - busy)[kept], weights=frames[kept] ** -2)

    index = np.arange(len(frames))
    return overhead(index), [abs(frames[row] / (busy[row] + overhead(index != row)) - 1) for row in index]


def fit_all():
    """The constants, and the leave-one-out error on each table."""
    embedders = timings("reid", embedder, lambda row, mhz: float(row[f"ncs2_ms_host_{mhz}mhz"]))
    detectors = timings("detector", detector, lambda row, mhz: 1000 / float(row[f"fps_host_{mhz}mhz"]))
    on_cpu = timings("reid", embedder, lambda row, mhz: float(row[f"pi_cpu_ms_{mhz}mhz"]), "host")
    on_stick = embedders + detectors
    constants = fit(on_stick) | fit(on_cpu)
    errors = {
        "reid": leave_one_out(embedders, on_stick),
        "reid_on_host": leave_one_out(on_cpu, on_cpu),
        "detector": leave_one_out(detectors, on_stick),
    }
    for placement in SYSTEM_COLUMNS:
        constants[f"frame_{placement}"], missed = fit_system(constants, placement)
        errors[f"system_{placement}"] = float(np.mean(missed))
    return {term: float(f"{ms:.4g}") for term, ms in constants.items()}, errors


if __name__ == "__main__":
    constants, errors = fit_all()
    model.CONSTANTS.write_text(json.dumps(constants, indent=1) + "\n")
    for table, error in errors.items():
        print(f"{table}: {error:.1%}")
