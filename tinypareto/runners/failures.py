"""Telling bad trials, which the search goes past, from a fault that all share, which ends it.

A failure is held back until another job succeeds. If the machine is at fault, a resume tries it again.
"""

import math

from tinypareto.errors import SearchError
from tinypareto.runners.jobs import Exported, Failed, Finalize, Job, Lost, Outcome, Train, Trained
from tinypareto.runners.ledger import Ledger
from tinypareto.runners.rungs import Rung
from tinypareto.search_spaces.space import is_baseline
from tinypareto.store.records import Trial

FAILURES_IN_A_ROW = 8

Ended = tuple[Job, Outcome]


class Failures:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._cause = ledger, ""
        self._held: list[Ended] = []
        self._probe: Train | None = None

    @property
    def suspect(self) -> bool:
        """No further job should start until one of those under way, or else the probe, has succeeded."""
        return len(self._held) >= FAILURES_IN_A_ROW

    def sift(self, job: Job, outcome: Outcome) -> list[Ended]:
        """What the scheduler may be told, now that `job` has ended."""
        result, seconds = self._checked(outcome[0]), outcome[1]
        if job is self._probe:
            if isinstance(result, Failed):
                raise self._shared_fault()
            return [] if isinstance(result, Lost) else self._release()
        if isinstance(result, Failed):
            self._held.append((job, (result, seconds)))
            self._cause = result.cause
            return []
        # The linear model shares too little with the others to vouch for them.
        vouches = not (isinstance(result, Lost) or is_baseline(job.trial.params))
        return [*(self._release() if vouches else ()), (job, outcome)]

    def probe(self) -> Train:
        """A few steps of a trial that has trained before. If they succeed, the failures were the trials'."""
        if not (trial := self._proven()) or all(isinstance(job, Finalize) for job, _ in self._held):
            raise self._shared_fault()
        rung = Rung(0, 1 / len(self._ledger.run.trials))  # never the same, so that no cache answers it
        self._probe = Train(trial, self._ledger.priced(trial).candidate, rung, None)
        return self._probe

    def rest(self) -> list[Ended]:
        """What is still held when no other job is left. One failure alone shows no shared fault."""
        trainings = sum(isinstance(job, Train) for job, _ in self._held)
        if trainings > 1 and not self._proven():
            raise self._shared_fault()
        return self._release()

    def _checked(self, result: Trained | Exported | Failed | Lost) -> Trained | Exported | Failed | Lost:
        if isinstance(result, Failed | Lost):
            return result
        metric = self._ledger.run.record.metric
        score = (result.scores if isinstance(result, Trained) else result.manifest.validation)[metric]
        return result if math.isfinite(score) else Failed(f"its {metric} was {score}")

    def _proven(self) -> Trial | None:
        trained = (t for t in self._ledger.run.trials if t.rungs and t.state != "failed")
        return min((t for t in trained if not is_baseline(t.params)), key=lambda t: t.cost.macs, default=None)

    def _release(self) -> list[Ended]:
        held, self._held = self._held, []
        return held

    def _shared_fault(self) -> SearchError:
        return SearchError(f"{len(self._held)} jobs in a row failed. The last: {self._cause}")
