"""The driver's time for one proposal and one result: `python -m benchmarks.proposal_speed`.

It covers all that a free worker waits for: pricing neighbours, the strategy, and the writes to disk.
The earlier trials are random points of the demo's space, with made-up scores.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from threadpoolctl import threadpool_limits

from tinypareto.experiment.edits import overridden
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.runners.clock import Clock
from tinypareto.runners.jobs import Trained
from tinypareto.runners.ledger import Ledger
from tinypareto.runners.plan import Plan
from tinypareto.runners.scheduler import Scheduler
from tinypareto.runners.strategies.known_cost import KnownCost
from tinypareto.settings.document import Document
from tinypareto.store.folder import Run
from tinypareto.store.records import RunRecord, Trial
from tinypareto.store.writer import open_run

EXAMPLE = Path(__file__).parents[1] / "examples" / "counting.yaml"


def main():
    document = overridden(Document.read(EXAMPLE), {"budget": {"trials": 10_000}})
    plan, rng = Plan.make(parse_experiment(document)), np.random.default_rng(0)
    record = RunRecord(**dict(plan.overview), versions={}, budget="")
    points = plan.catalogue.fitting(plan.catalogue.draw(4500, rng))

    def scores(cost):
        return {"accuracy": np.log(cost.macs) / 20 + rng.normal(0, 0.03)}

    with (
        tempfile.TemporaryDirectory() as out,
        open_run(Path(out), plan.problem.experiment, record, plan.catalogue.space.knobs, {}) as writer,
    ):
        clock = Clock(time.monotonic(), 0, None)
        ledger = Ledger(plan, writer, Run.read(Path(out)), clock)
        for stored in (30, 200, 2000):
            trials = list(ledger.run.trials)
            for priced in points[len(trials) : stored]:
                score = scores(priced.cost)
                trial = Trial(number=len(trials), params=priced.params, cost=priced.cost, seconds=1)
                writer.study.add(trial)
                done = {
                    "state": "complete",
                    "validation": score,
                    "rungs": (score["accuracy"],) * len(ledger.ladder),
                }
                trials.append(trial.model_copy(update=done))
                writer.study.update(trials[-1])
            ledger = Ledger(plan, writer, Run.read(Path(out)), clock)
            scheduler = Scheduler(plan, ledger, KnownCost(), clock)
            proposals, results = [], []
            while len(proposals) < 7:
                start, job = time.perf_counter(), scheduler.next_job(1)
                if not job.trial.rungs:
                    proposals.append(time.perf_counter() - start)
                start, outcome = time.perf_counter(), (Trained(scores(job.trial.cost), b""), 1.0)
                scheduler.finished(job, outcome)
                results.append(time.perf_counter() - start)
            print(f"{len(trials)} trials: proposal {median(proposals):.3f} s, result {median(results):.3f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
