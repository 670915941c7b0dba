"""The search loop."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from threadpoolctl import threadpool_limits

from tinypareto.errors import SearchError
from tinypareto.experiment.settings import Budget
from tinypareto.runners.clock import Clock
from tinypareto.runners.crew import Crew, describe
from tinypareto.runners.failures import Failures
from tinypareto.runners.jobs import Pool
from tinypareto.runners.ledger import Ledger
from tinypareto.runners.plan import Plan
from tinypareto.runners.repeats import Repeats
from tinypareto.runners.scheduler import Scheduler
from tinypareto.runners.strategies.registry import STRATEGIES
from tinypareto.search_spaces.space import is_baseline
from tinypareto.store.folder import Run
from tinypareto.store.records import RunRecord
from tinypareto.store.writer import open_run

Watcher = Callable[[Run, Sequence[str]], None]  # the run so far, and the jobs under way: none at its end

CLOSING_SECONDS = 1.0  # kept back for the report
_LIBRARIES = (
    "tinypareto",
    "tensorflow",
    "tensorflow-model-optimization",
    "optuna",
    "ai-edge-litert",
    "numpy",
)


def search(plan: Plan, path: Path, pool: Pool, started: float, watch: Watcher) -> Run:
    """Begin, resume or extend the run in `path`. The budget counts from `started`, a monotonic time."""
    experiment = plan.problem.experiment
    versions = {"python": python_version()} | {name: version(name) for name in _LIBRARIES}
    record = RunRecord(
        **dict(plan.overview),
        experiment=experiment.written(),
        versions=versions,
        budget=str(experiment.budget),
    )
    with (
        open_run(path, experiment, record, plan.catalogue.space.knobs, plan.sample_files()) as writer,
        closing(STRATEGIES[experiment.search.strategy]()) as strategy,
        closing(Crew(pool, plan.problem)) as crew,
        threadpool_limits(1),  # the cores belong to the workers
    ):
        run = Run.read(path)
        run = replace(run, record=_reopened(run.record, experiment.budget))
        allowed = experiment.budget.time
        clock = Clock(
            started, run.record.seconds, allowed and run.record.budget_start + allowed - CLOSING_SECONDS
        )
        ledger = Ledger(plan, writer, run, clock)
        scheduler = Scheduler(plan, ledger, strategy, clock)
        finished = False
        try:
            _loop(ledger, scheduler, crew, watch)
            if experiment.validation.repeats and ledger.run.models:
                crew.close()
                _loop(ledger, repeats := Repeats(plan.problem, ledger), crew, watch)
                ledger.save_progress(repeated=repeats.summary())
            finished = True
        finally:
            left_out = tuple(trial.id for trial in ledger.standings.unexported_finalists if finished)
            ledger.save_progress(finished=finished, exhausted=scheduler.exhausted, unexported=left_out)
            watch(ledger.run, ())
    own = [trial for trial in ledger.run.trials if not is_baseline(trial.params)]
    if own and all(trial.state == "failed" for trial in own):
        raise SearchError(f"Every trial but the linear baseline failed. The last: {own[-1].error}")
    return ledger.run


def _loop(ledger: Ledger, scheduler: Scheduler | Repeats, crew: Crew, watch: Watcher) -> None:
    failures = Failures(ledger)
    while True:
        idle = crew.idle()
        if not failures.suspect:
            for worker in idle:
                if not (job := scheduler.next_job(crew.size)):
                    break
                crew.give(worker, job, scheduler.forecast(job))
        elif idle and not crew.jobs:
            crew.give(idle[0], probe := failures.probe(), scheduler.forecast(probe))
        over = scheduler.is_over(jobs := crew.jobs)
        if crew.is_waiting and not over:
            activity = list(map(describe, jobs)) or ["waiting for workers"]
            watch(replace(ledger.run, record=ledger.progress()), activity)
            settled = failures.sift(*ended) if (ended := crew.collect()) else []
        elif not (settled := failures.rest()):
            return
        for job, outcome in settled:
            scheduler.finished(job, outcome)


def _reopened(record: RunRecord, budget: Budget) -> RunRecord:
    """An interrupted run gets the time that it had left; a finished one, or a new budget, starts anew."""
    start = record.seconds if record.finished or record.budget != str(budget) else record.budget_start
    return record.model_copy(
        update={"budget": str(budget), "budget_start": start, "finished": False, "failed_exports": {}}
    )
