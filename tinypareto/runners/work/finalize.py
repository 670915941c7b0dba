"""From a trained finalist to a verified, tested and bundled int8 model."""

from collections.abc import Sequence

import numpy as np

from tinypareto.constraints.pricing import price, price_layers
from tinypareto.deploy.bundle import bundle_files
from tinypareto.deploy.interpreter import EXACT_KERNELS, quantize_input
from tinypareto.deploy.manifest import MODEL, Manifest
from tinypareto.deploy.verify import VerificationError, verify
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.objectives.interval import scores_with_interval
from tinypareto.objectives.task import Array
from tinypareto.runners.jobs import Exported, Finalize
from tinypareto.runners.work.workbench import Fit, Workbench
from tinypareto.store.files import npz_bytes
from tinypareto.store.folder import DETAILS, PREDICTIONS
from tinypareto.store.records import Details

VERIFIED_SAMPLES = 4


def finalize(bench: Workbench, job: Finalize) -> Exported:
    experiment, dataset, splits = bench.problem.experiment, bench.problem.dataset, bench.problem.splits
    candidate, task, target = job.candidate, job.candidate.task, experiment.target
    fits = [
        bench.fit(candidate, f.train, saved) for f, saved in zip(splits.folds, job.checkpoints, strict=True)
    ]
    held_out = [fold.validation for fold in splits.folds]
    y = dataset.y[np.concatenate(held_out)]
    qat, validated = _choose_quantization(fits, held_out, y, job.trial.validation[experiment.metric])

    final = bench.fit(candidate, splits.development) if splits.refit else fits[0]
    model = final.export(qat=qat)
    graph = read_tflite(model)
    verify(model, quantize_input(graph, final.inputs(final.rows[:VERIFIED_SAMPLES])), target)
    cost = price(graph, target, candidate.pipeline.held_bytes, candidate.pipeline.flops)
    if broken := experiment.limits.broken(cost):
        raise VerificationError(f"the exported file breaks the limit on {' and '.join(broken)}")

    # The model is fixed. Only now is the test set opened.
    tested, y_test = final.predict_int8(model, splits.test, exact=True), dataset.y[splits.test]
    groups = None if dataset.groups is None else dataset.groups[splits.test]
    manifest = Manifest(
        id=job.trial.id,
        runtime=target.runtime,
        params=job.trial.params,
        validation=task.score(validated, y),
        test=scores_with_interval(task, experiment.metric, tested, y_test, groups),
        cost=cost,
        artifacts=(f"models/{job.trial.id}/{MODEL}",),
        experiment=experiment.name,
        device=target.device,
        task=task.name,
        metric=experiment.metric,
        classes=dataset.classes,
        data=experiment.data.model_dump(mode="json", exclude_none=True, exclude={"path", "test"}),
        preprocess=final.preprocess.to_json(),
        rate=dataset.rate,
        simulated=dataset.simulated,
        quantization="qat" if qat else "ptq",
        validation_method=splits.method,
        test_kernels=EXACT_KERNELS,
    )
    details = Details(
        float_validation=job.trial.validation,
        float_test=task.score(final.predict_float(splits.test), y_test),
        layers=tuple(price_layers(graph, target)),
        curve=final.checkpoint.curve,
        steps=final.steps,
        knobs=job.knobs,
    )
    files: dict[str, bytes | str] = {
        DETAILS: details.model_dump_json(),
        PREDICTIONS: npz_bytes(validation=validated, test=tested),
    }
    return Exported(manifest, {**bundle_files(model, target, manifest), **files})


def _choose_quantization(
    fits: Sequence[Fit], held_out: Sequence[Array], y: Array, float_score: float
) -> tuple[bool, Array]:
    """Whether to use QAT, and the held-out predictions of the int8 networks made that way."""
    candidate, metric = fits[0].candidate, fits[0].problem.experiment.metric

    def attempt(qat: bool) -> tuple[float, bool, Array]:
        parts = zip(fits, held_out, strict=True)
        predicted = np.concatenate([f.predict_int8(f.export(qat=qat), rows, exact=True) for f, rows in parts])
        return candidate.task.score(predicted, y)[metric], qat, predicted

    method = candidate.compression.quantization
    attempts = [attempt(qat=method == "qat")]
    if method == "auto" and attempts[0][0] < float_score - 1e-9:
        attempts.append(attempt(qat=True))
    return max(attempts, key=lambda found: found[0])[1:]
