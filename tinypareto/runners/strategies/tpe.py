"""Optuna's multi-objective TPE, which treats the costs as unknown too."""

import numpy as np
import optuna

from tinypareto.runners.strategies.base import Situation
from tinypareto.store.study import distribution, optuna_params


def tpe(situation: Situation) -> int:
    """The open option nearest to what TPE asks for, since that itself may be a duplicate or too large."""
    knobs = situation.knobs
    distributions = {name: distribution(knob) for name, knob in knobs.items()}
    study = optuna.create_study(
        directions=["minimize"] * (1 + len(situation.options[0].costs)),
        sampler=optuna.samplers.TPESampler(seed=int(situation.rng.integers(2**31))),
    )
    study.add_trials(
        optuna.trial.create_trial(
            params=optuna_params(knobs, point.params),
            distributions=distributions,
            values=[error, *point.costs],
        )
        for point, error in zip(situation.tried, situation.errors, strict=True)
    )
    asked = study.ask(distributions).params
    distances = np.zeros(len(situation.options))
    for index, option in enumerate(situation.options):
        for name, value in optuna_params(knobs, option.params).items():
            knob = knobs[name]
            gap = knob.position(value) - knob.position(asked[name]) if knob.ordered else value != asked[name]
            distances[index] += abs(gap)
    return int(distances.argmin())
