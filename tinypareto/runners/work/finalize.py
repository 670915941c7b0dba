"""From a trained finalist to a verified, tested and bundled int8 model."""

import numpy as np

from tinypareto.constraints.pricing import price, price_layers
from tinypareto.deploy.bundle import bundle_files
from tinypareto.deploy.interpreter import EXACT_KERNELS, quantize_input
from tinypareto.deploy.manifest import MODEL, Manifest
from tinypareto.deploy.verify import VerificationError, verify
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.objectives.interval import scores_with_interval
from tinypareto.objectives.metrics import error_of
from tinypareto.objectives.task import Array
from tinypareto.runners.jobs import Exported, Finalize
from tinypareto.runners.work.workbench import Workbench
from tinypareto.store.files import npz_bytes
from tinypareto.store.folder import DETAILS, PREDICTIONS
from tinypareto.store.records import Details

VERIFIED_SAMPLES = 8
NO_LOSS = 0.002  # rounding alone tips this share of the samples either way


def finalize(bench: Workbench, job: Finalize) -> Exported:
    experiment, dataset, splits = bench.problem.experiment, bench.problem.dataset, bench.problem.splits
    candidate, target = job.candidate, experiment.target
    qat, floats, validated = _validate(bench, job)
    y = dataset.y[bench.problem.validated_rows]

    if splits.refit:
        final = bench.fit(candidate, splits.development)
    else:
        final = bench.fit(candidate, splits.folds[0].train, job.checkpoints[0])
    model, decoder = final.export(qat=qat), final.decoder
    graph = read_tflite(model)
    verify(model, quantize_input(graph, final.inputs(final.rows[:VERIFIED_SAMPLES])), target)
    cost = price(graph, target, candidate.pipeline.held_bytes, candidate.pipeline.flops)
    if broken := experiment.limits.broken(cost):
        raise VerificationError(f"the exported file breaks the limit on {' and '.join(broken)}")

    # The model is fixed. Only now is the test set opened.
    tested, y_test = final.predict_int8(model, splits.test), dataset.y[splits.test]
    groups = None if dataset.groups is None else dataset.groups[splits.test]
    manifest = Manifest(
        id=job.trial.id,
        runtime=target.runtime,
        params=job.trial.params,
        validation=decoder.score(validated, y),
        test=scores_with_interval(decoder, experiment.metric, tested, y_test, groups),
        cost=cost,
        artifacts=(f"models/{job.trial.id}/{MODEL}",),
        experiment=experiment.name,
        device=target.device,
        task=candidate.task.name,
        metric=experiment.metric,
        classes=decoder.classes,
        decoding=decoder.model_dump(mode="json", exclude={"classes"}),
        data=experiment.data.model_dump(mode="json", exclude_none=True, exclude={"path", "test"}),
        preprocess=final.preprocess.to_json(),
        rate=dataset.rate,
        simulated=dataset.simulated,
        quantization="qat" if qat else "ptq",
        validation_method=splits.method,
        test_kernels=EXACT_KERNELS,
    )
    details = Details(
        float_validation=decoder.score(floats, y),
        float_test=decoder.score(final.predict_float(splits.test), y_test),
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


def _validate(bench: Workbench, job: Finalize) -> tuple[bool, Array, Array]:
    """Whether to use QAT, and the float and the int8 predictions for the problem's `validated_rows`."""
    problem, candidate = bench.problem, job.candidate
    folds, method = problem.splits.folds, candidate.compression.quantization
    fits = [
        (bench.fit(candidate, fold.train, None if repeat else saved, repeat), fold.validation)
        for repeat in range(problem.scorings)
        for fold, saved in zip(folds, job.checkpoints, strict=True)
    ]

    decoder, y, metric = (
        fits[0][0].decoder,
        problem.dataset.y[problem.validated_rows],
        problem.experiment.metric,
    )
    chance = decoder.score(decoder.guess(y, len(y)), y)[metric]

    def quantized(qat: bool) -> Array:
        return np.concatenate([fit.predict_int8(fit.export(qat=qat), rows) for fit, rows in fits])

    def error(predicted: Array) -> float:
        return error_of(metric, decoder.score(predicted, y)[metric], chance)

    floats, first = (
        np.concatenate([fit.predict_float(rows) for fit, rows in fits]),
        quantized(method == "qat"),
    )
    if method == "auto" and error(first) > error(floats) + NO_LOSS:
        tuned = quantized(qat=True)
        if error(tuned) <= error(first):
            return True, floats, tuned
    return method == "qat", floats, first
