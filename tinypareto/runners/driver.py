"""The search loop."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from threadpoolctl import threadpool_limits

from tinypareto.errors import SearchError
from tinypareto.experiment.settings import Budget
from tinypareto.runners.clock import Clock
from tinypareto.runners.jobs import Failed, Job, Outcome, Train, Worker
from tinypareto.runners.ledger import Ledger
from tinypareto.runners.plan import Plan
from tinypareto.runners.scheduler import Scheduler
from tinypareto.runners.strategies.registry import STRATEGIES
from tinypareto.store.folder import Run
from tinypareto.store.records import RunRecord
from tinypareto.store.writer import open_run

Watcher = Callable[[Run, Sequence[str]], None]  # the run so far, and the jobs under way: none at its end

CLOSING_SECONDS = 1.0  # kept back for the report
OVERTIME = 0.05  # the share of the budget by which exports under way may run over
FAILURES_IN_A_ROW = 8  # with no success between them, the fault is not the candidates'
_LIBRARIES = (
    "tinypareto",
    "tensorflow",
    "tensorflow-model-optimization",
    "optuna",
    "ai-edge-litert",
    "numpy",
)


def search(plan: Plan, path: Path, workers: Sequence[Worker], started: float, watch: Watcher) -> Run:
    """Begin, resume or extend the run in `path`. The budget counts from `started`, a monotonic time."""
    experiment = plan.problem.experiment
    versions = {"python": python_version()} | {name: version(name) for name in _LIBRARIES}
    record = RunRecord(**dict(plan.overview), versions=versions, budget=str(experiment.budget))
    with (
        open_run(path, experiment, record, plan.catalogue.space.knobs, plan.sample_files()) as writer,
        closing(STRATEGIES[experiment.search.strategy]()) as strategy,
        threadpool_limits(1),  # the cores belong to the workers
    ):
        run = Run.read(path)
        run = replace(run, record=_reopened(run.record, experiment.budget))
        allowed = experiment.budget.time
        clock = Clock(
            started, run.record.seconds, allowed and run.record.budget_start + allowed - CLOSING_SECONDS
        )
        ledger = Ledger(plan, writer, run, clock)
        scheduler = Scheduler(plan, ledger, strategy, clock, len(workers))
        finished = False
        try:
            _loop(plan, ledger, scheduler, clock, workers, watch)
            finished = True
        finally:
            ledger.save_progress(finished=finished, exhausted=scheduler.exhausted)
            watch(ledger.run, ())
    return ledger.run


def _loop(
    plan: Plan, ledger: Ledger, scheduler: Scheduler, clock: Clock, workers: Sequence[Worker], watch: Watcher
) -> None:
    overtime = OVERTIME * (plan.problem.experiment.budget.time or 0)
    running: dict[Future[Outcome], tuple[Worker, Job]] = {}
    idle, failures = list(workers), 0
    while True:
        while idle and (job := scheduler.next_job()):
            worker = idle.pop()  # the one that just finished, which has this trial's trace
            running[worker.submit(plan.problem, job)] = worker, job
        jobs = [job for _, job in running.values()]
        grace = 0 if all(isinstance(job, Train) for job in jobs) else overtime
        if not running or (clock.left < -grace and ledger.run.models):
            return
        watch(replace(ledger.run, record=ledger.progress()), [_describe(job) for job in jobs])
        if done := wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
            worker, job = running.pop(future := done.pop())
            ledger.record(job, outcome := future.result())
            scheduler.finished(job, outcome)
            idle.append(worker)
            failures = failures + 1 if isinstance(result := outcome[0], Failed) else 0
            if isinstance(result, Failed) and failures >= FAILURES_IN_A_ROW:
                raise SearchError(f"{failures} jobs in a row failed. The last: {result.cause}")


def _reopened(record: RunRecord, budget: Budget) -> RunRecord:
    """An interrupted run gets the time that it had left; a finished one, or a new budget, starts anew."""
    start = record.seconds if record.finished or record.budget != str(budget) else record.budget_start
    return record.model_copy(
        update={"budget": str(budget), "budget_start": start, "finished": False, "failed_exports": {}}
    )


def _describe(job: Job) -> str:
    return f"{job.trial.id} fold {job.rung.fold + 1}" if isinstance(job, Train) else f"{job.trial.id} export"
