"""One live run of each side, to check the replay: `python -m benchmarks.live CIFAR10_FOLDER stock|ours`.

`stock` is Optuna's default sampler around Keras `fit`, for 60 trainings. `ours` is `tinypareto.run` on one
worker. The space, the limit, the split and the measure are those of `benchmarks.end_to_end`.
"""

import json
import sys
import tempfile
import time
from types import SimpleNamespace

import numpy as np

import tinypareto
from benchmarks import curves
from benchmarks.end_to_end import TRAININGS, hypervolume
from tinypareto.settings.knobs import all_values

RESULTS = curves.RESULTS / "live.json"


def stock(plan):
    import optuna
    import tensorflow as tf
    import tf_keras as keras

    from benchmarks.stock_keras import stock_model

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    dataset, splits, pipeline = plan.problem.dataset, plan.problem.splits, plan.baseline.candidate.pipeline
    (fold,), prepared, y = splits.folds, pipeline.prepare(dataset.x), dataset.y
    x, targets = pipeline.fit(prepared[fold.train]).finish(prepared), np.eye(len(dataset.classes))[y]
    study = optuna.create_study(directions=["minimize"] * 2, sampler=optuna.samplers.TPESampler(seed=0))
    keras.utils.set_random_seed(0)
    seen, seconds = {}, 0
    while len(seen) < TRAININGS:
        trial = study.ask()
        knobs = plan.catalogue.space.knobs.items()
        params = {name: trial.suggest_categorical(name, all_values(knob)) for name, knob in knobs}
        if not (fitting := plan.catalogue.fitting([params])) or fitting[0].candidate.key in seen:
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)  # free, as in our own search
            continue
        start, candidate, macs = time.process_time(), fitting[0].candidate, fitting[0].cost.macs
        recipe, steps = candidate.recipe, candidate.recipe.steps_for(len(fold.train))
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, steps - steps // 10, warmup_target=recipe.learning_rate, warmup_steps=steps // 10
        )
        optimizer = keras.optimizers.AdamW(rate, recipe.weight_decay, beta_2=0.99)
        optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
        model = stock_model(candidate.architecture)
        model.compile(optimizer, keras.losses.CategoricalCrossentropy(label_smoothing=0.05))
        epochs = round(steps * recipe.batch_size / len(fold.train))
        model.fit(x[fold.train], targets[fold.train], recipe.batch_size, epochs, verbose=0)
        error = np.mean(model(x[fold.validation]).numpy().argmax(1) != y[fold.validation])
        study.tell(trial, [error, macs])
        seconds += time.process_time() - start
        seen[candidate.key] = error
        yield seconds, macs, error, np.mean(model(x[splits.test]).numpy().argmax(1) != y[splits.test])
        keras.backend.clear_session()


def ours(plan):
    from tinypareto.training.runtime import start_tensorflow

    problem = plan.problem
    with tempfile.TemporaryDirectory() as out:
        sets = {"search.finalists": 1}
        run = tinypareto.run(
            problem.experiment.written(), out=out, budget={"trials": 30}, workers=1, overrides=sets
        )
    start_tensorflow()
    from tinypareto.runners.work.workbench import Workbench

    bench, start, test = (
        Workbench(problem),
        run.trials[0].ended_at - run.trials[0].seconds,
        problem.splits.test,
    )
    for trial in (trial for trial in run.trials[1:] if trial.state == "complete"):
        # Training repeats exactly, so this gives the search's own weights, which it never tested.
        fit = bench.fit(plan.catalogue.priced(trial.params).candidate, problem.splits.folds[0].train)
        wrong = np.mean(fit.predict_float(test) != problem.dataset.y[test])
        yield trial.ended_at - start, trial.cost.macs, 1 - trial.validation["accuracy"], wrong


def main(folder, side):
    plan, done, curve = curves.plan_for({"path": folder}), [], []
    least = min(priced.cost.macs for priced in plan.catalogue.starters)
    for seconds, macs, error, test_error in {"stock": stock, "ours": ours}[side](plan):
        done.append(
            SimpleNamespace(point=SimpleNamespace(costs=[macs]), errors=[error], test_error=test_error)
        )
        curve.append([round(seconds, 1), round(hypervolume(done, least, 0.9), 2)])
        print(*curve[-1], flush=True)
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    RESULTS.write_text(json.dumps(results | {side: curve}) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
