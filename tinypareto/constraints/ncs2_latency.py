"""Milliseconds on a Neural Compute Stick 2 and its Raspberry Pi 3B+. benchmarks/ncs2_fit.py fits the terms.

Each model is a sum of counts times fitted constants. The counts have functions of their own, for the fit.
"""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal

CONSTANTS = Path(__file__).with_name("ncs2_ms.json")
FULL_MHZ = 1400  # the host's clock at which its terms hold

Counts = Mapping[str, float]
Placement = Literal["stick", "host"]  # where re-identification runs


def operator_counts(macs: int, values: int, weights: int) -> Counts:
    """`values` are those that the operator gives."""
    return {"operator": 1, "mac": macs, "value": values, "weight": weights}


def call_counts(inputs: int, boxes: bool, mhz: float) -> Counts:
    """Around the operators: resizing a frame to `inputs` values, the transfer, and reading the outputs.

    The measured detectors and embedders differ in this, so each has its terms. Other tasks take the latter's.
    """
    slowdown, kind = FULL_MHZ / mhz, "detector" if boxes else "other"
    own = {"input": inputs, "host_call": slowdown, "host_input": slowdown * inputs}
    return {"call": 1} | {f"{kind}_{term}": count for term, count in own.items()}


def cpu_counts(macs: int, values: int, mhz: float) -> Counts:
    """Of a network that runs on the host's CPU. Waiting for memory does not follow the clock."""
    slowdown = FULL_MHZ / mhz
    return {
        "cpu_call": slowdown,
        "cpu_mac": slowdown * macs,
        "cpu_value": slowdown * values,
        "memory_mac": macs,
        "memory_value": values,
    }


def busy_ms(detector_ms: float, person_ms: float, people: int, placement: Placement) -> float:
    """The networks' share of a frame. The host embeds one frame's people while the stick detects the next."""
    return detector_ms + people * person_ms if placement == "stick" else max(detector_ms, people * person_ms)


def operator_ms(macs: int, values: int, weights: int) -> float:
    return _ms(operator_counts(macs, values, weights))


def call_ms(inputs: int, boxes: bool, mhz: float) -> float:
    return _ms(call_counts(inputs, boxes, mhz))


def cpu_ms(macs: int, values: int, mhz: float) -> float:
    return _ms(cpu_counts(macs, values, mhz))


def frame_ms(detector_ms: float, person_ms: float, people: int, placement: Placement) -> float:
    """With the application's other work, which was measured at one clock and is taken as fixed."""
    return busy_ms(detector_ms, person_ms, people, placement) + _ms({f"frame_{placement}": 1})


def _ms(counts: Counts) -> float:
    return sum(_constants()[term] * count for term, count in counts.items())


@cache
def _constants() -> dict[str, float]:
    return json.loads(CONSTANTS.read_text())
