"""KerasTuner's oracles. They load TensorFlow, so they answer from a process of their own."""

import json
import subprocess
from contextlib import suppress
from typing import IO, Any, cast

import numpy as np

from tinypareto.errors import SearchError
from tinypareto.runners.processes import start_module
from tinypareto.runners.rungs import ERROR_FLOOR
from tinypareto.runners.strategies.base import Proposal, Situation, Strategy
from tinypareto.runners.strategies.scalarising import random_scores
from tinypareto.runners.strategies.uniform import draw

WARM_UP_PER_KNOB = 3  # random trials, as the Bayesian oracle takes by default


class OracleStrategy(Strategy):
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, oracle: str, **question: Any) -> Any:
        """Call a function of `oracle_process`. It keeps nothing between calls."""
        if self._process is None:
            self._process = start_module(f"{__package__}.oracle_process", subprocess.DEVNULL)
        questions, replies = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        with suppress(BrokenPipeError):
            questions.write(json.dumps([oracle, question]).encode() + b"\n")
            questions.flush()
        reply = json.loads(replies.readline() or '{"error": "its process died"}')
        if "error" in reply:
            raise SearchError(f"KerasTuner's {oracle} oracle failed: {reply['error']}")
        return reply["answer"]

    def close(self) -> None:
        """The process ends when its input does, which a killed driver brings about too."""
        if self._process is not None:
            self._process.communicate()
            self._process = None


class Bayesian(OracleStrategy):
    def propose(self, situation: Situation) -> Proposal | None:
        if not situation.options:
            return None
        rng, judged, knobs = situation.rng(), situation.judged(), situation.knobs.items()
        if len(judged) < WARM_UP_PER_KNOB * max(len(knobs), 1):
            return Proposal(draw(situation, rng))
        running = [trial for trial in situation.trials if trial.state == "unfinished"]
        positions = self.ask(
            "bayesian",
            positions=[
                [knob.position(t.point.params[name]) for name, knob in knobs] for t in judged + running
            ],
            scores=random_scores(judged, rng).tolist(),
            seed=int(rng.integers(1, 2**31)),
        )
        params = {name: knob.at(position) for (name, knob), position in zip(knobs, positions, strict=True)}
        return Proposal(situation.offer(params) or situation.nearest(params))


class Hyperband(OracleStrategy):
    """The oracle says which trial trains next and how far. New points are drawn here, from what fits."""

    pauses = True

    def __init__(self) -> None:
        super().__init__()
        self._settled, self._brackets = 0, 0  # the trials and brackets of rounds that are over

    def propose(self, situation: Situation) -> Proposal | None:
        recent = situation.trials[self._settled :]
        trials = [
            {
                "state": trial.state,
                "log_errors": np.log(np.add(trial.errors, ERROR_FLOOR)).tolist(),
                "log_cost": float(np.log(trial.point.costs).sum() / max(len(trial.point.costs), 1)),
            }
            for trial in recent
        ]
        turn, settled, self._brackets = self.ask(
            "hyperband",
            trials=trials,
            rungs=situation.rungs,
            more=bool(situation.options),
            seed=situation.seed,
            brackets=self._brackets,
        )
        self._settled += settled
        if turn is None:
            return None
        index, until = turn
        point = recent[index].point if index < len(trials) else draw(situation, situation.rng())
        return Proposal(point, until)
