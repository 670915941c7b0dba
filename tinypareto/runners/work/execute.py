"""Running one job."""

import time

from tinypareto.runners.jobs import Exported, Failed, Job, Outcome, Train, Trained
from tinypareto.runners.work.finalize import finalize
from tinypareto.runners.work.workbench import Workbench


def execute(bench: Workbench, job: Job) -> Outcome:
    started = time.monotonic()
    result: Trained | Exported | Failed
    try:
        bench.prepared(job.candidate.pipeline)
        started = time.monotonic()  # what a worker does once would spoil the forecasts
        result = _train(bench, job) if isinstance(job, Train) else finalize(bench, job)
    except Exception as error:  # one bad trial never ends a run
        result = Failed(f"{type(error).__name__}: {' '.join(str(error).split()):.400}")
    return result, time.monotonic() - started


def _train(bench: Workbench, job: Train) -> Trained:
    fold = bench.problem.splits.folds[job.rung.fold]
    fit = bench.fit(job.candidate, fold.train, job.checkpoint, share=job.rung.share)
    predicted = fit.predict_float(fold.validation)
    scores = job.candidate.task.score(predicted, bench.problem.dataset.y[fold.validation])
    return Trained(scores, fit.checkpoint.to_bytes())
