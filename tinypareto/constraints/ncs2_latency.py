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


def stick_counts(operators: int, macs: int, values: int, inputs: int) -> Counts:
    """`values` are those that the operators give, and `inputs` those that the network takes."""
    return {"call": 1, "operator": operators, "mac": macs, "value": values, "input": inputs}


def host_counts(inputs: int, boxes: bool, mhz: float) -> Counts:
    """The host's share of a call to the stick: resizing a frame, the transfer, and reading boxes."""
    slowdown = FULL_MHZ / mhz
    return {"host_call": slowdown, "host_input": slowdown * inputs, "host_boxes": slowdown * boxes}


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


def stick_ms(operators: int, macs: int, values: int, inputs: int) -> float:
    return _ms(stick_counts(operators, macs, values, inputs))


def operator_ms(macs: int, values: int) -> float:
    return _ms({"operator": 1, "mac": macs, "value": values})


def host_ms(inputs: int, boxes: bool, mhz: float) -> float:
    return _ms(host_counts(inputs, boxes, mhz))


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
