"""Running one job."""

import time

import tensorflow as tf

from tinypareto.data.splits import repeated_split
from tinypareto.runners.jobs import Exported, Failed, Job, Lost, Outcome, Repeat, Train, Trained
from tinypareto.runners.work.finalize import finalize
from tinypareto.runners.work.workbench import Workbench


def execute(bench: Workbench, job: Job) -> Outcome:
    started = time.monotonic()
    result: Trained | Exported | Failed | Lost
    try:
        bench.prepared(job.candidate.pipeline)
        started = time.monotonic()  # what a worker does once would spoil the forecasts
        match job:
            case Train():
                result = _train(bench, job)
            case Repeat():
                result = _repeat(bench, job)
            case _:
                result = finalize(bench, job)
    except (MemoryError, tf.errors.ResourceExhaustedError) as error:  # others may have taken it
        result = Lost(f"out of memory: {_told(error)}")
    except Exception as error:  # one bad trial never ends a run
        result = Failed(_told(error))
    return result, time.monotonic() - started


def _told(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split()):.400}"


def _train(bench: Workbench, job: Train) -> Trained:
    fold = bench.problem.splits.folds[job.rung.fold]
    fit = bench.fit(job.candidate, fold.train, job.checkpoint, share=job.rung.share)
    predicted = fit.predict_float(fold.validation)
    scores = fit.decoder.score(predicted, bench.problem.dataset.y[fold.validation])
    return Trained(scores, fit.checkpoint.to_bytes())


def _repeat(bench: Workbench, job: Repeat) -> Trained:
    experiment, dataset = bench.problem.experiment, bench.problem.dataset
    split = repeated_split(dataset, experiment.data, experiment.seed, job.number)
    fit = bench.fit(job.candidate, split.train, repeat=job.number)
    predicted = fit.predict_shipped(fit.export(qat=job.qat), split.validation)
    return Trained(fit.decoder.score(predicted, dataset.y[split.validation]))
