"""Record what each network of a space scores and takes: `python -m benchmarks.curves TASK ours|stock`.

`ours` runs the search's own jobs. `stock` times Keras `fit` on the same networks; the recipe is the same, so
the scores serve both. `benchmarks.end_to_end` replays the records. An interrupted recording goes on.
"""

import json
import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.datasets import fashion_mnist
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.runners.clock import Forecast
from tinypareto.runners.jobs import Train
from tinypareto.runners.plan import Plan
from tinypareto.runners.rungs import ladder
from tinypareto.settings.document import Document
from tinypareto.store.records import Trial

RESULTS = Path(__file__).parent / "results"
MAX_MACS = 3_000_000
SPACE = {
    "family": "tycnn",
    "kernel": [3, 5],
    "blocks": [1, 2, 3],
    "filters": [4, 8, 16],
    "filter_growth": [1, 2],
    "depthwise": [False, True],
    "convs_per_block": [1, 2],
    "avg_pool": [False, True],
    "batch_norm": True,
}
MAPS = {"fft": 256, "skip_range_bins": 12, "doppler_bins": 86, "clutter_removal": True}
CABIN = {"name": "uwb_cabin", "recordings": 1800, "sessions": 60}
TASKS = {
    "fashion_mnist": fashion_mnist,
    "cabin": lambda: {"simulate": CABIN, "test": {"fraction": 0.6}, "preprocess": [{"range_doppler": MAPS}]},
}
TESTED = 3000  # samples at most
TIMED_STEPS = 30


def plan_for(data):
    values = {"data": data, "task": "classification", "device": "esp32", "space": SPACE}
    limits = {"constraints": {"macs": MAX_MACS}, "objectives": ["accuracy", "macs"]}
    return Plan.make(parse_experiment(Document(values | limits)))


def our_recorder(plan):
    from tinypareto.training.runtime import start_tensorflow

    start_tensorflow()
    from tinypareto.runners.work.execute import execute
    from tinypareto.runners.work.workbench import Workbench

    problem, bench = plan.problem, Workbench(plan.problem)
    folds, test = problem.splits.folds, problem.splits.test[:TESTED]
    bench.fit(plan.baseline.candidate, folds[0].train)  # once for each worker, not for each network

    def record(priced):
        saved, errors, seconds = {}, [], []
        for rung in ladder(len(folds), part_way=True):
            job = Train(
                Trial(number=0, params={}, cost=priced.cost), priced.candidate, rung, saved.get(rung.fold)
            )
            start = time.process_time()
            result, _ = execute(bench, job)
            seconds.append(round(time.process_time() - start, 3))
            errors.append(round(1 - result.scores["accuracy"], 4))
            saved[rung.fold] = result.checkpoint
        start = time.process_time()
        execute(bench, replace(job, checkpoint=saved[job.rung.fold]))
        scoring = time.process_time() - start
        fits = (bench.fit(priced.candidate, folds[fold].train, content) for fold, content in saved.items())
        wrong = np.mean([fit.predict_float(test) != problem.dataset.y[test] for fit in fits])
        return {
            "macs": priced.cost.macs,
            "flash": priced.cost.flash_bytes,
            "effort": round(Forecast(problem).effort(priced), 3),
            "errors": errors,  # of each rung's own fold
            "seconds": seconds,
            "scoring": round(scoring, 3),  # the part of each rung that is no training
            "test_error": round(wrong, 4),
        }

    return record


def stock_recorder(plan):
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    import tensorflow as tf
    import tf_keras as keras

    from benchmarks.stock_keras import stock_model

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    dataset, pipeline = plan.problem.dataset, plan.baseline.candidate.pipeline
    rows = plan.problem.splits.folds[0].train
    batch = plan.baseline.candidate.recipe.batch_size
    prepared = pipeline.prepare(dataset.x[rows])
    x, y = pipeline.fit(prepared).finish(prepared), dataset.y[rows]

    class Stopwatch(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            ends.append(time.process_time())

    ends = []

    def record(priced):
        """Set-up is all up to the end of the first step. Validation, which would add to it, is left out."""
        keras.backend.clear_session()
        ends.clear()
        start, picked = time.process_time(), np.arange(TIMED_STEPS * batch) % len(x)
        model = stock_model(priced.candidate.architecture)
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(x[picked], y[picked], batch, verbose=0, callbacks=[Stopwatch()])
        steps = priced.candidate.recipe.steps_for(len(rows))
        return {"set_up": round(ends[0] - start, 3), "steps": round(steps * np.median(np.diff(ends)), 3)}

    record(plan.baseline)
    return record


def path_of(task, side):
    return RESULTS / f"curves_{task}_{side}.jsonl"


def read(task, side):
    path = path_of(task, side)
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def main(task, side):
    plan = plan_for(TASKS[task]())
    record = {"ours": our_recorder, "stock": stock_recorder}[side](plan)
    for priced in plan.catalogue.starters[len(read(task, side)) :]:
        line = json.dumps({"knobs": list(priced.params.values()), **record(priced)}, separators=(",", ":"))
        with path_of(task, side).open("a") as file:
            print(line, file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
