"""Pricing the space. Only what is valid and fits ever leaves this module, so nothing else is trained."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Context
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np

from tinypareto.constraints.cost import COSTS, Cost, cost_of, show_cost
from tinypareto.constraints.pricing import fault_of, price
from tinypareto.constraints.target import Target
from tinypareto.deploy.backends import BACKENDS
from tinypareto.errors import UserError
from tinypareto.experiment.settings import Experiment
from tinypareto.network.layers import InvalidArchitectureError
from tinypareto.network.lowering import lower
from tinypareto.network.opgraph import OpGraph
from tinypareto.search_spaces.candidate import Candidate
from tinypareto.search_spaces.space import Space
from tinypareto.settings.knobs import Choice, Params, Range, all_values
from tinypareto.store.records import Survey

SURVEYED = 600  # points; a smaller space is listed in full
SLOWNESS = 5  # a space whose networks Keras must build gets this many times fewer points priced
DESCENTS = 5  # from the nearest misses, where no surveyed point fits


@dataclass(frozen=True)
class Priced:
    params: Params
    candidate: Candidate
    cost: Cost
    runtimes: dict[str, Cost]  # as a `Trial`'s


def price_candidate(candidate: Candidate, graph: OpGraph, target: Target) -> Cost:
    if fault := fault_of(graph, target):
        raise UserError(fault, ("space",))
    pipeline, sparsity = candidate.pipeline, candidate.compression.magnitude_pruning
    return price(
        graph, target, pipeline.held_bytes, pipeline.flops, candidate.task.labels == "boxes", sparsity
    )


def price_runtimes(candidate: Candidate, graph: OpGraph, experiment: Experiment) -> dict[Target, Cost]:
    """In each target that it fits, the cheapest by the objectives first; or else in the nearest miss alone.

    A baseline need not fit, and stays in the first runtime that can run it.
    """
    costs, refusals, limits = {}, [], experiment.limits
    for target in experiment.targets:
        try:
            costs[target] = price_candidate(candidate, graph, target)
        except UserError as error:
            refusals.append(error)
    if not costs:
        raise refusals[0]
    if candidate.baseline:
        kept = list(costs)[:1]
    else:
        fitting = [target for target, cost in costs.items() if not limits.broken(cost)]
        kept = sorted(fitting, key=lambda target: [cost_of(costs[target], name) for name in experiment.costs])
        kept = kept or [min(costs, key=lambda target: limits.excess(costs[target]))]
    return {target: costs[target] for target in kept}


def _values(span: Range) -> Iterable[float]:
    """All of them, or else more than are ever listed."""
    return (
        all_values(span) if span.size <= SURVEYED else map(span.at, np.linspace(0, 1, SURVEYED + 1).tolist())
    )


class Catalogue:
    def __init__(self, space: Space, experiment: Experiment) -> None:
        BACKENDS[experiment.target.runtime].require_installed()
        self.space, self._experiment, self._limits = space, experiment, experiment.limits
        self._cached = lru_cache(maxsize=3000)(self._price)
        most = self.afford(SURVEYED)
        drawn = list(self.draw(most, np.random.default_rng(experiment.seed)))
        # A point is drawn once in as many times as its own knobs have values together (Knuth, 1975).
        odds = [math.prod(space.knobs[name].size for name in space.active(point)) for point in drawn]
        every = list(islice(self._listing({}), most + 1)) if max(odds) <= most else []
        self.listed = 0 < len(every) <= most
        self._points = every if self.listed else drawn
        self._estimated = not self.listed and len(set(odds)) > 1 and max(odds) < math.inf
        self._size = len(every) if self.listed else max(odds)
        if self._estimated:
            self._size = int(Context(prec=2).create_decimal(int(sum(odds)) // most))

    def afford(self, count: int) -> int:
        """How many points to price in place of `count`."""
        return max(count // SLOWNESS, 1) if self.space.family.slow else count

    def price(self, params: Params) -> Priced | UserError:
        """The error says why the choices give no network."""
        return self._cached(json.dumps(self.space.essential(params)))

    def priced(self, params: Params) -> Priced:
        if isinstance(found := self.price(params), UserError):
            raise found
        return found

    def valid(self, points: Iterable[Params]) -> list[Priced]:
        return [priced for priced in map(self.price, points) if isinstance(priced, Priced)]

    def fitting(self, points: Iterable[Params]) -> list[Priced]:
        """The points that are valid and within the limits, without duplicates."""
        found: dict[str, Priced] = {}
        for priced in self.valid(points):
            if not self._limits.broken(priced.cost):
                found.setdefault(priced.candidate.key, priced)
        return list(found.values())

    def draw(self, count: int, rng: np.random.Generator) -> Iterator[Params]:
        knobs = self.space.knobs.items()
        for _ in range(count):
            yield {name: knob.at(rng.random()) for name, knob in knobs}

    def neighbours(self, params: Params) -> Iterator[Params]:
        """The points that differ in one knob."""
        params = self.space.essential(params)
        for name, knob in ((name, self.space.knobs[name]) for name in params):
            if isinstance(knob, Range) and knob.size > 8:
                here = knob.position(params[name])
                moves = (-0.3, -0.1, -1 / knob.size, 1 / knob.size, 0.1, 0.3)
                values = tuple(knob.at(min(max(here + move, 0), 1)) for move in moves if move)
            else:
                values = all_values(knob)
            yield from (params | {name: value} for value in values if value != params[name])

    @cached_property
    def starters(self) -> list[Priced]:
        """Candidates to begin with. Raises `UserError`, naming the cause, if the space has none."""
        valid = self.valid(self._points)
        if not valid:
            raise next(error for error in map(self.price, self._points) if isinstance(error, UserError))
        if fitting := self.fitting(self._points):
            return fitting
        nearest = sorted(valid, key=self._excess)[: self.afford(DESCENTS)]
        nearest = nearest if self.listed else sorted(map(self._descend, nearest), key=self._excess)
        if fitting := self.fitting(priced.params for priced in nearest):
            return fitting
        raise self._nothing_fits(nearest[0].cost)

    def survey(self) -> Survey:
        valid = self.valid(self._points)
        costs = [priced.cost for priced in valid]
        fitting = sum(not self._limits.broken(cost) for cost in costs)
        excluded = Counter(name for cost in costs for name in self._limits.broken(cost))
        return Survey(
            size=None if math.isinf(self._size) else int(self._size),
            priced=len(self._points),
            invalid=len(self._points) - len(valid),
            duplicates=fitting - len(self.fitting(self._points)),
            fitting=fitting,
            excluded={name: excluded[name] for name in self._limits.bounds()},
            cheapest={name: min(getattr(cost, field) for cost in costs) for name, field in COSTS.items()},
            estimated=self._estimated,
        )

    def _listing(self, chosen: Params) -> Iterator[Params]:
        """Every point that has the `chosen` values, with no idle knob."""
        name = next((name for name in self.space.active(chosen) if name not in chosen), None)
        if name is None:
            yield chosen
            return
        knob = self.space.knobs[name]
        for value in knob.values if isinstance(knob, Choice) else _values(knob):
            yield from self._listing(chosen | {name: value})

    def _price(self, text: str) -> Priced | UserError:
        params = json.loads(text)
        try:
            candidate = self.space.candidate(params)
            costs = price_runtimes(candidate, lower(candidate.shipped), self._experiment)
        except InvalidArchitectureError as error:
            return UserError(f"{error}.", ("space",))
        except UserError as error:
            return error.with_traceback(None)
        several = len(self._experiment.targets) > 1
        runtimes: dict[str, Cost] = {target.runtime: cost for target, cost in costs.items() if several}
        return Priced(params, candidate, next(iter(costs.values())), runtimes)

    def _excess(self, priced: Priced) -> float:
        return self._limits.excess(priced.cost)

    def _descend(self, priced: Priced) -> Priced:
        """Change one knob at a time towards the limits: this finds the one point in thousands that fits."""
        while (
            better := min([priced, *self.valid(self.neighbours(priced.params))], key=self._excess)
        ) is not priced:
            priced = better
        return priced

    def _nothing_fits(self, nearest: Cost) -> UserError:
        broken, bounds = self._limits.broken(nearest), self._limits.bounds()
        misses = " and ".join(
            f"{show_cost(name, cost_of(nearest, name))} of {name} (limit {show_cost(name, bounds[name])})"
            for name in broken
        )
        if "ram" in broken and nearest.preprocess_bytes:
            misses += f"; preprocessing holds {show_cost('ram', nearest.preprocess_bytes)} of the RAM"
        return UserError(
            f"no network in the space fits. The nearest needs {misses}. Raise the limit, or allow smaller "
            "networks or inputs.",
            ("constraints", broken[0]),
        )
