"""A detector and an embedder that work together on one NCS2 and its host."""

from collections.abc import Iterator
from math import prod
from typing import get_args

import numpy as np
from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from tinypareto.constraints.ncs2_latency import Placement, cpu_ms, frame_ms
from tinypareto.deploy.manifest import Manifest
from tinypareto.objectives.metrics import show_score
from tinypareto.objectives.pareto import non_dominated
from tinypareto.settings.base import Settings
from tinypareto.store.folder import Run


class Member(Settings):
    id: str
    metric: str
    validation: float
    latency_ms: float  # of one call, where it runs


class Pair(Settings):
    detector: Member
    embedder: Member
    embedder_on: Placement
    fps: float  # an estimate


class Pairs(Settings):
    people: int
    min_fps: float
    front: tuple[Pair, ...]  # the fastest first


def all_pairs(detection: Run, reidentification: Run, people: int) -> Iterator[Pair]:
    """Of all exported models, since a run's own front need not have had latency as an objective."""
    for embedder in reidentification.models:
        values = sum(prod(layer.shape) for layer in reidentification.details(embedder.id).layers)
        on_host = cpu_ms(embedder.cost.macs, values, embedder.device.mhz)
        for placement in get_args(Placement):
            second = _member(embedder, on_host if placement == "host" else embedder.cost.latency_ms)
            for detector in detection.models:
                first, memory = _member(detector, detector.cost.latency_ms), detector.cost.ram_bytes
                if placement == "host" or memory + embedder.cost.ram_bytes <= detector.device.max_ram:
                    fps = 1000 / frame_ms(first.latency_ms, second.latency_ms, people, placement)
                    yield Pair(detector=first, embedder=second, embedder_on=placement, fps=fps)


def front_of(pairs: list[Pair]) -> tuple[Pair, ...]:
    """Those that no other beats on frame rate and both scores."""
    points = -np.array([[pair.fps, pair.detector.validation, pair.embedder.validation] for pair in pairs])
    return tuple(sorted((pairs[index] for index in non_dominated(points)), key=lambda pair: -pair.fps))


def pairs_text(pairs: Pairs) -> Group:
    first = pairs.front[0]
    headings = ["detector", first.detector.metric, "ms", "embedder", first.embedder.metric, "ms", "on", "fps"]
    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False)
    for pair in pairs.front:
        cells = [
            cell
            for member in (pair.detector, pair.embedder)
            for cell in (member.id, show_score(member.metric, member.validation), f"{member.latency_ms:.1f}")
        ]
        table.add_row(*cells, pair.embedder_on, f"{pair.fps:.2f}")
    title = f"Pairs that reach {pairs.min_fps:g} fps with {pairs.people} in view"
    return Group(Text(title, "bold"), table, Text("Scores are from validation. Times are estimates."))


def _member(model: Manifest, latency_ms: float) -> Member:
    score = model.validation[model.metric]
    return Member(id=model.id, metric=model.metric, validation=score, latency_ms=latency_ms)
