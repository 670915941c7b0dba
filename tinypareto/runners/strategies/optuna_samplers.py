"""Optuna's samplers. Each proposal asks a new study in memory, so that a restart changes nothing."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, NSGAIISampler, TPESampler
from optuna.trial import FrozenTrial, TrialState, create_trial

from tinypareto.runners.strategies.base import Observation, Proposal, Situation, Strategy
from tinypareto.runners.strategies.uniform import draw
from tinypareto.settings.knobs import Knob, Range

WARM_UP = 10  # random trials, as many as Optuna's samplers take by default
POPULATION = 10  # of NSGA-II; Optuna's 50 is meant for thousands of trials


class OptunaStrategy(Strategy):
    asks: int  # refused suggestions, before the option nearest to the last one is taken
    omits_idle: bool  # NSGA-II breeds only the knobs that all trials have, so it keeps them

    @abstractmethod
    def sampler(self, seed: int) -> BaseSampler: ...

    def propose(self, situation: Situation) -> Proposal | None:
        if not situation.options:
            return None
        rng = situation.rng()
        if len(situation.judged()) < WARM_UP:
            return Proposal(draw(situation, rng))
        space = {name: _distribution(knob) for name, knob in situation.knobs.items()}
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(
            sampler=self.sampler(int(rng.integers(2**31))),
            directions=["minimize"] * (1 + len(situation.options[0].costs)),
        )
        study.add_trials(_frozen(situation, trial, space, self.omits_idle) for trial in situation.trials)
        for _ in range(self.asks):
            asked = study.ask(space)
            params = {name: _decode(knob, asked.params[name]) for name, knob in situation.knobs.items()}
            if point := situation.offer(params):
                return Proposal(point)
            study.tell(asked, state=TrialState.FAIL)  # which samplers ignore
        return Proposal(situation.nearest(params))


class Tpe(OptunaStrategy):
    asks, omits_idle = 4, True

    def sampler(self, seed: int) -> BaseSampler:
        return TPESampler(seed=seed)


class Nsga2(OptunaStrategy):
    asks, omits_idle = 50, False

    def sampler(self, seed: int) -> BaseSampler:
        return NSGAIISampler(population_size=POPULATION, seed=seed)


def _frozen(
    situation: Situation, trial: Observation, space: dict[str, BaseDistribution], omit_idle: bool
) -> FrozenTrial:
    space = {name: kind for name, kind in space.items() if not (omit_idle and name in trial.point.idle)}
    params = {name: encode(situation.knobs[name], trial.point.params[name]) for name in space}
    if trial.state == "unfinished" or trial.error is None:
        return create_trial(state=TrialState.RUNNING, params=params, distributions=space)
    return create_trial(
        params=params,
        distributions=space,
        values=[trial.error, *np.log(trial.point.costs)],
        # With all in one generation, NSGA-II breeds from the elite of every trial so far.
        system_attrs={"NSGAIISampler:generation": 0},
    )


def _distribution(knob: Knob) -> BaseDistribution:
    """Of a value's index or position, so that a list of numbers keeps its order."""
    if _by_position(knob):
        return FloatDistribution(0, 1)
    if knob.ordered and knob.size > 2:
        return IntDistribution(0, int(knob.size) - 1)
    return CategoricalDistribution(range(int(knob.size)))


def encode(knob: Knob, value: Any) -> float:
    position = knob.position(value)
    return min(position, 1.0) if _by_position(knob) else int(position * knob.size)


def _decode(knob: Knob, code: float) -> Any:
    return knob.at(code if _by_position(knob) else (code + 0.5) / knob.size)


def _by_position(knob: Knob) -> bool:
    return isinstance(knob, Range) and (knob.log or math.isinf(knob.size))
