"""Run folders made without training: invented predictions, and scores that follow from them."""

import sqlite3
from contextlib import closing
from typing import NamedTuple

import numpy as np

from tests.reports.invented import CLASSES
from tinypareto.constraints.cost import Cost, LayerCost
from tinypareto.constraints.device import load_device
from tinypareto.deploy.manifest import MANIFEST, Manifest
from tinypareto.objectives.interval import wilson
from tinypareto.objectives.metrics import METRICS
from tinypareto.store import folder
from tinypareto.store.files import npz_bytes, write_file, write_folder
from tinypareto.store.records import DataSummary, Details, RunRecord, Survey, Trial
from tinypareto.store.sweep import SWEEP, Sweep, SweepRecord
from tinypareto.store.writer import RunWriter

TEST_SAMPLES = 120


class Model(NamedTuple):
    """`right` is the share of validation that the model gets right, or says it of each sample."""

    right: float | np.ndarray
    macs: int
    ram: int = 20_000


# m001 is one point behind m000, which is noise; m002 and m003 are clearly worse.
FRONT = (
    Model(0.90, 8_000_000, 80_000),
    Model(0.89, 2_000_000, 40_960),
    Model(0.80, 500_000, 60_000),
    Model(0.60, 100_000, 10_000),
)


def make_run(
    path,
    models=FRONT,
    *,
    trials=30,
    failures=(),
    samples=400,
    groups=10,
    classes=("empty", "one", "two"),
    name="demo",
    kind=CLASSES,
    metric=None,
    costs=("macs", "ram"),
    shape=(12, 16, 1),
    finished=True,
    seed=0,
    repeated=None,
):
    """`trials` counts those beside the models and the failures. Each group is a stretch of the samples."""
    rng, total = np.random.default_rng(seed), samples + TEST_SAMPLES
    strata, validation, test = np.arange(total) % len(classes), np.arange(samples), np.arange(samples, total)
    y, metric, guesser = kind.labels(strata), metric or kind.metric, kind.decoder(classes)
    arrays = {"names": np.array([f"{classes[label]}/{row}.png" for row, label in enumerate(strata)]), "y": y}
    if kind is not CLASSES:
        arrays["strata"] = strata
    if groups:
        arrays["groups"] = np.array([f"{name} {row * groups // samples}" for row in range(total)])
    write_file(path / folder.SAMPLES, npz_bytes(**arrays, validation=validation, test=test))
    write_file(path / folder.PREVIEWS, npz_bytes(x=rng.random((3, *shape), np.float32), rows=np.arange(3)))

    def majority(rows):
        return guesser.score(guesser.guess(y, len(rows)), y[rows])

    def answers(decoder, rows, right):
        if np.isscalar(right):
            right = rng.permutation(len(rows)) < round(right * len(rows))
        return kind.answers(decoder, y[rows], right)

    data = DataSummary(
        simulated=True,
        sample_shape=shape,
        input_shape=shape,
        classes=classes,
        development=np.bincount(strata[validation], minlength=len(classes)).tolist(),
        test=np.bincount(strata[test], minlength=len(classes)).tolist(),
        groups=len(set(arrays["groups"])) if groups else None,
        test_groups=np.unique(arrays["groups"][test]).tolist() if groups else (),
        validation_method="2 folds",
        validation_samples=samples,
        folds=2,
        refit=True,
        warnings=(),
        majority_validation=majority(validation),
        majority_test=majority(test),
        fingerprint={"samples": str(seed)},
    )
    record = RunRecord(
        name=name,
        device="esp32",
        runtime="tflm",
        metric=metric,
        costs=costs,
        limits={"ram": 102_400, "flash": 512_000, "macs": 20e6},
        family="tycnn",
        knobs={"kernel": "3, 5, 7", "filters": "4 to 32", "depthwise": "false, true"},
        survey=Survey(
            size=174, priced=174, invalid=4, duplicates=10, fitting=100, excluded={"ram": 60}, cheapest={}
        ),
        data=data,
        seed=seed,
        versions={"tinypareto": "0.1.0"},
        budget="3.0 min",
        finished=finished,
        task=kind.task,
        repeated=repeated,
        seconds=len(models) + trials + 5,
    )
    write_file(path / folder.RUN, record.model_dump_json())

    made = []
    for number, model in enumerate(models):
        decoder = kind.decoder(classes, number)
        predicted = {"validation": answers(decoder, validation, model.right)}
        scores = decoder.score(predicted["validation"], y[validation])
        predicted["test"] = answers(decoder, test, np.mean(model.right))
        made.append(trial := make_trial(number, scores, _cost(model.macs, model.ram), _knobs(rng)))
        _write_model(path, record, trial, decoder, predicted, decoder.score(predicted["test"], y[test]))
    made += [_other_trial(len(made) + index, record, rng) for index in range(trials)]
    made += [
        Trial(
            number=len(made) + index,
            params=_knobs(rng),
            cost=_cost(10**6, 10**4),
            state="failed",
            error=cause,
        )
        for index, cause in enumerate(failures)
    ]
    _write_trials(path, made)
    RunWriter(path, None, data.folds).save_front(folder.Run.read(path))
    return path


def make_sweep(path, members):
    """`members` pairs each `Member` with its arguments of `make_run`, or with None if it has not begun."""
    record = SweepRecord(name="sweep", members=[member for member, _ in members], budget="3.0 min")
    write_file(path / SWEEP, record.model_dump_json())
    for member, settings in members:
        if settings is not None:
            make_run(path / member.folder, **settings)
    Sweep.read(path).save_front()
    return path


def make_trial(number, scores, cost, params, state="complete"):
    folds = (scores,) * (2 if state == "complete" else 1)
    return Trial(
        number=number,
        params=params,
        cost=cost,
        state=state,
        folds=folds,
        validation=scores,
        ended_at=number + 1,
    )


def _other_trial(number, record, rng):
    """It gets better with the kernel, and owes nothing to the other knobs."""
    knobs = _knobs(rng)
    share = 0.3 + 0.06 * knobs["kernel"] + rng.normal(0, 0.04)
    guesses = record.data.majority_validation
    scores = {name: share if METRICS[name].share else (1 - share) * guess for name, guess in guesses.items()}
    cost = _cost(int(10 ** rng.uniform(5.2, 7.2)), int(rng.integers(12_000, 100_000)))
    return make_trial(number, scores, cost, knobs, "stopped" if number % 3 == 2 else "complete")


def _knobs(rng):
    return {
        "kernel": int(rng.choice([3, 5, 7])),
        "filters": int(rng.integers(4, 33)),
        "depthwise": rng.random() < 0.5,
    }


def _cost(macs, ram):
    return Cost(
        ram_bytes=ram,
        arena_bytes=ram - 2000,
        host_arena_bytes=ram,
        preprocess_bytes=2000,
        flash_bytes=3000 + macs // 100,
        macs=macs,
        latency_ms=macs / 20_000,
    )


def _write_model(path, record, trial, decoder, predicted, tested):
    score = tested[record.metric]
    interval = wilson(score, TEST_SAMPLES) if METRICS[record.metric].share else (0.8 * score, 1.2 * score)
    manifest = Manifest(
        id=trial.id,
        runtime=record.runtime,
        params=trial.params,
        validation=trial.validation,
        test=tested | {"interval": list(interval), "samples": TEST_SAMPLES},
        cost=trial.cost,
        artifacts=(f"models/{trial.id}/model.tflite",),
        experiment=record.name,
        device=load_device(record.device, path),
        task=record.task,
        metric=record.metric,
        classes=decoder.classes,
        decoding=decoder.model_dump(exclude={"classes"}),
        data={},
        preprocess={},
        rate=None,
        simulated=True,
        quantization="ptq",
        validation_method=record.data.validation_method,
        test_kernels="reference kernels",
    )
    layers = [
        LayerCost(operator=name, shape=(6, 8, 4), macs=macs, weight_bytes=64, ram_bytes=ram, latency_ms=1)
        for name, macs, ram in (("CONV_2D", trial.cost.macs, trial.cost.arena_bytes), ("SOFTMAX", 0, 32))
    ]
    details = Details(
        float_validation=trial.validation,
        float_test=tested,
        layers=layers,
        curve=(1.1, 0.7, 0.5, 0.45),
        steps=200,
        knobs={"space": {"family": record.family, **trial.params}},
    )
    files = {MANIFEST: manifest.model_dump_json(), folder.DETAILS: details.model_dump_json()}
    write_folder(path / "models" / trial.id, files | {folder.PREDICTIONS: npz_bytes(**predicted)})


def _write_trials(path, trials):
    """The one table of Optuna's that a report reads. Through Optuna, 5,000 trials would take minutes."""
    with closing(sqlite3.connect(path / folder.STUDY)) as database, database:
        database.execute("CREATE TABLE trial_user_attributes (trial_id, key, value_json)")
        rows = [(trial.number, folder.RECORD_ATTRIBUTE, trial.model_dump_json()) for trial in trials]
        database.executemany("INSERT INTO trial_user_attributes VALUES (?, ?, ?)", rows)
