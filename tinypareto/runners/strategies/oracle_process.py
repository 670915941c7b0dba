"""The process that holds KerasTuner: a line of JSON in, a line out, until its input ends.

Each answer comes from a new oracle that is taken through the history, so a restart changes nothing.
"""

import json
import math
import os
import sys
from itertools import count
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

FACTOR = 3  # Hyperband's default
WORST = 1e9  # the score of a failed trial, and of an empty place in a bracket
COST_WEIGHT = 0.4  # the most that a bracket pays in log error for one unit less of log cost


def hyperband(
    trials: list[dict[str, Any]], rungs: list[float], more: bool, seed: int, brackets: int = 0
) -> tuple[tuple[int, int] | None, int, int]:
    """The trial to train (one past the last for a new one, if `more` may start), and up to which rung.

    Then how many of `trials` belong to rounds that are over, and how many `brackets` all such rounds had.
    The next question may leave those trials out. A round is one bracket of each kind.
    """
    settled = 0
    while True:
        rng = np.random.default_rng(seed)
        rng.random(brackets)
        answer = _round(trials[settled:], rungs, more, rng)
        if not isinstance(answer, _Over):
            return answer and (settled + answer[0], answer[1]), settled, brackets
        settled, brackets = settled + answer.trials, brackets + answer.brackets


class _Over(NamedTuple):
    trials: int
    brackets: int


def _round(
    trials: list[dict[str, Any]], rungs: list[float], more: bool, rng: np.random.Generator
) -> tuple[int, int] | _Over | None:
    epochs = FACTOR ** round(math.log(1 / rungs[0], FACTOR))
    oracle = _oracle(
        "HyperbandOracle", 1, max_epochs=epochs, factor=FACTOR, hyperband_iterations=None, seed=1
    )
    fresh, bracket, opened = count(), None, 0
    entrants: dict[str, tuple[int, float]] = {}  # the oracle's id -> our trial, and its bracket's cost weight
    while True:
        turn = oracle.create_trial(str(len(entrants)))
        values = turn.hyperparameters.values
        if "tuner/trial_id" in values:
            index, weight = entrants[values["tuner/trial_id"]]
        else:
            index = next(fresh)
            starts_again = bracket == 0 and values["tuner/epochs"] == 1
            if starts_again and len(oracle.ongoing_trials) == 1 and index <= len(trials):
                return _Over(index, opened)
            if opens := values["tuner/bracket"] != bracket or bracket == 0:
                bracket, bracket_weight = values["tuner/bracket"], COST_WEIGHT * rng.random() ** 2
                opened += 1
            if index >= len(trials) and opens and not more:
                return None
            weight = bracket_weight
        entrants[turn.trial_id] = index, weight
        until = 1 + int(np.abs(np.array(rungs) - values["tuner/epochs"] / epochs).argmin())
        if index >= len(trials):
            if more:
                return index, until
            _end(oracle, turn, WORST)  # so that a bracket that cannot be filled still promotes its best
        elif len((trial := trials[index])["log_errors"]) >= until:
            _end(oracle, turn, trial["log_errors"][until - 1] + weight * trial["log_cost"])
        elif trial["state"] == "paused":
            return index, until
        elif trial["state"] != "unfinished":
            _end(oracle, turn, WORST)


def bayesian(positions: list[list[float]], scores: list[float], seed: int) -> list[float]:
    """The next position. Those past the last score are still training."""
    from keras_tuner.engine.trial import Trial

    oracle = _oracle("BayesianOptimizationOracle", len(positions[0]), num_initial_points=1, seed=seed)
    for index, position in enumerate(positions):
        space = oracle.get_space()
        space.values = dict(zip(space.values, position, strict=True))
        oracle.trials[str(index)] = oracle.ongoing_trials[str(index)] = trial = Trial(space, str(index))
        if index < len(scores):
            _end(oracle, trial, scores[index])
    return [float(value) for value in oracle.populate_space("next")["values"].values()]


def _oracle(name: str, knobs: int, **settings: Any) -> Any:
    import keras_tuner

    space = keras_tuner.HyperParameters()
    for knob in range(knobs):
        space.Float(f"knob{knob}", 0, 1)
    objective = keras_tuner.Objective("score", "min")
    oracle = getattr(keras_tuner.oracles, name)(objective, hyperparameters=space, **settings)
    oracle.verbose = 0
    oracle.save = oracle._save_trial = lambda *_: None  # it would write its whole state after every call
    return oracle


def _end(oracle: Any, trial: Any, score: float) -> None:
    oracle.update_trial(trial.trial_id, {"score": score})
    trial.status = "COMPLETED"
    oracle.end_trial(trial)


def serve() -> None:
    oracles: dict[str, Any] = {"hyperband": hyperband, "bayesian": bayesian}
    with TemporaryDirectory() as home, os.fdopen(os.dup(1), "w") as replies:
        os.environ.update(KERAS_HOME=home, MPLCONFIGDIR=home)  # both write settings as Keras is imported
        os.dup2(2, 1)  # what a library prints is no reply
        for oracle, question in map(json.loads, sys.stdin):
            try:
                reply = {"answer": oracles[oracle](**question)}
            except Exception as error:
                reply = {"error": repr(error)}
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
