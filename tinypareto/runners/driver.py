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
from tinypareto.runners.jobs import Failed, Job, Outcome, Pool, Repeat, Train, Worker
from tinypareto.runners.ledger import Ledger
from tinypareto.runners.plan import Plan
from tinypareto.runners.repeats import Repeats
from tinypareto.runners.scheduler import Scheduler
from tinypareto.runners.strategies.registry import STRATEGIES
from tinypareto.store.folder import Run
from tinypareto.store.records import RunRecord
from tinypareto.store.writer import open_run

Watcher = Callable[[Run, Sequence[str]], None]  # the run so far, and the jobs under way: none at its end

CLOSING_SECONDS = 1.0  # kept back for the report
FAILURES_IN_A_ROW = 8  # with no success between them, the fault is not the candidates'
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
        threadpool_limits(1),  # the cores belong to the workers
    ):
        run = Run.read(path)
        run = replace(run, record=_reopened(run.record, experiment.budget))
        allowed = experiment.budget.time
        clock = Clock(
            started, run.record.seconds, allowed and run.record.budget_start + allowed - CLOSING_SECONDS
        )
        ledger = Ledger(plan, writer, run, clock)
        workers = pool()
        scheduler = Scheduler(plan, ledger, strategy, clock, len(workers))
        finished = False
        try:
            _loop(plan, ledger, scheduler, workers, watch)
            if experiment.validation.repeats and ledger.run.models:
                _loop(plan, ledger, repeats := Repeats(plan.problem, ledger), workers, watch)
                ledger.save_progress(repeated=repeats.summary())
            finished = True
        finally:
            left_out = tuple(trial.id for trial in ledger.unexported_finalists() if finished)
            ledger.save_progress(finished=finished, exhausted=scheduler.exhausted, unexported=left_out)
            watch(ledger.run, ())
    return ledger.run


def _loop(
    plan: Plan, ledger: Ledger, scheduler: Scheduler | Repeats, workers: Sequence[Worker], watch: Watcher
) -> None:
    running: dict[Future[Outcome], tuple[Worker, Job]] = {}
    idle = list(workers)
    # A failure is recorded once another job succeeds. If the machine is at fault, a resume tries them again.
    ended: list[tuple[Job, Outcome]] = []
    while True:
        while idle and (job := scheduler.next_job()):
            worker = idle.pop()  # the one that just finished, which has this trial's trace
            running[worker.submit(plan.problem, job)] = worker, job
        jobs = [job for _, job in running.values()]
        if not (running or ended) or scheduler.is_over(jobs):
            return
        if running:
            watch(replace(ledger.run, record=ledger.progress()), [_describe(job) for job in jobs])
            if not (done := wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done):
                continue
            worker, job = running.pop(future := done.pop())
            idle.append(worker)
            ended.append((job, future.result()))
        if isinstance(result := ended[-1][1][0], Failed):
            if len(ended) >= FAILURES_IN_A_ROW or not (
                jobs or any(trial.rungs for trial in ledger.run.trials)
            ):
                raise SearchError(f"{len(ended)} jobs in a row failed. The last: {result.cause}")
            if jobs:
                continue
        for job, outcome in ended:
            scheduler.finished(job, outcome)
        ended.clear()


def _reopened(record: RunRecord, budget: Budget) -> RunRecord:
    """An interrupted run gets the time that it had left; a finished one, or a new budget, starts anew."""
    start = record.seconds if record.finished or record.budget != str(budget) else record.budget_start
    return record.model_copy(
        update={"budget": str(budget), "budget_start": start, "finished": False, "failed_exports": {}}
    )


def _describe(job: Job) -> str:
    if isinstance(job, Repeat):
        return f"{job.trial.id} split {job.number + 1}"
    return f"{job.trial.id} fold {job.rung.fold + 1}" if isinstance(job, Train) else f"{job.trial.id} export"
