"""From a trained finalist to a verified, tested and bundled model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tinypareto.constraints.pricing import price_layers
from tinypareto.constraints.target import Target
from tinypareto.deploy.manifest import Manifest
from tinypareto.deploy.verify import VerificationError
from tinypareto.objectives.interval import scores_with_interval
from tinypareto.objectives.metrics import error_of
from tinypareto.objectives.task import Array, Scores
from tinypareto.runners.catalogue import price_runtimes
from tinypareto.runners.jobs import Exported, Finalize
from tinypareto.runners.twins import Twinned
from tinypareto.runners.work.workbench import Fit, Workbench
from tinypareto.store.files import npz_bytes
from tinypareto.store.folder import DETAILS, PREDICTIONS, twin_id
from tinypareto.store.records import Details

VERIFIED_SAMPLES = 8
NO_LOSS = 0.002  # rounding alone tips this share of the samples either way


class _Validated(NamedTuple):
    predicted: Array
    outcomes: Array
    scores: Scores


def finalize(bench: Workbench, job: Finalize) -> Exported:
    experiment, dataset, splits = bench.problem.experiment, bench.problem.dataset, bench.problem.splits
    candidate = job.candidate
    qat, floats, validated = _validate(bench, job)

    if splits.refit:
        final = bench.fit(candidate, splits.development)
    else:
        final = bench.fit(candidate, splits.folds[0].train, job.checkpoints[0])
    model, decoder, backend = final.export(qat=qat), final.decoder, final.backend
    graph = backend.graph(model, candidate.shipped)
    costs = price_runtimes(candidate, graph, experiment)
    target, cost = next(iter(costs.items()))
    if job.trial.baseline is None and (broken := experiment.limits.broken(cost)):
        raise VerificationError(f"the exported file breaks the limit on {' and '.join(broken)}")
    x = final.inputs(final.rows[:VERIFIED_SAMPLES])
    for each in costs:
        backend.verify(model, each, x, final.trainer.predict(final.checkpoint, x))

    # The model is fixed. Only now is the test set opened.
    tested, y_test = final.predict_shipped(model, splits.test), dataset.y[splits.test]
    groups = None if dataset.groups is None else dataset.groups[splits.test]
    manifest = Manifest(
        id=job.trial.id,
        runtime=target.runtime,
        params=job.trial.params,
        validation=validated.scores,
        test=scores_with_interval(decoder, experiment.metric, tested, y_test, groups),
        cost=cost,
        artifacts=(),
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
        quantization="qat" if qat else "ptq" if target.int8 else "none",
        validation_method=splits.method,
        test_kernels=backend.kernels,
    )
    details = Details(
        float_validation=floats.scores,
        float_test=decoder.score(final.predict_float(splits.test), y_test),
        layers=(),
        curve=final.checkpoint.curve,
        steps=final.steps,
        knobs=job.knobs,
    )
    kept = {"validation_outcomes": validated.outcomes, "test_outcomes": decoder.outcomes(tested, y_test)}
    if not decoder.identifying:
        kept |= {"validation": validated.predicted, "test": tested}

    def bundled(each: Target) -> Exported:
        name = job.trial.id if each == target else twin_id(job.trial.id, each.runtime)
        chosen = {"runtime": each.runtime} if len(experiment.targets) > 1 else {}
        own = manifest.model_copy(
            update={
                "id": name,
                "runtime": each.runtime,
                "params": chosen | job.trial.params,
                "cost": costs[each],
                "artifacts": tuple(f"models/{name}/{file}" for file in model),
            }
        )
        shown = details.model_copy(
            update={"layers": tuple(price_layers(graph, each)), "knobs": job.knobs | chosen}
        )
        files: dict[str, bytes | str] = {DETAILS: shown.model_dump_json(), PREDICTIONS: npz_bytes(**kept)}
        return Exported(own, backend.bundle(model, each, own) | files)

    first, *others = map(bundled, costs)
    return Twinned(first.manifest, first.files, tuple(others))


def _validate(bench: Workbench, job: Finalize) -> tuple[bool, _Validated, _Validated]:
    """Whether to use QAT, and the float and the exported results for the problem's `validated_rows`."""
    problem, candidate = bench.problem, job.candidate
    folds, method = problem.splits.folds, candidate.compression.quantization
    fits = [
        (bench.fit(candidate, fold.train, None if repeat else saved, repeat), fold.validation)
        for repeat in range(problem.scorings)
        for fold, saved in zip(folds, job.checkpoints, strict=True)
    ]
    decoder, y, metric = fits[0][0].decoder, problem.dataset.y, problem.experiment.metric
    first_y = y[folds[0].validation]
    chance = decoder.score(decoder.guess(first_y, len(first_y)), first_y)[metric]

    def judged(predict: Callable[[Fit, Array], Array]) -> _Validated:
        """Each fold apart: two networks' embeddings cannot be compared."""
        parts = [(predict(fit, rows), y[rows]) for fit, rows in fits]
        outcomes = np.concatenate([decoder.outcomes(*part) for part in parts])
        return _Validated(np.concatenate([part[0] for part in parts]), outcomes, decoder.summarize(outcomes))

    def quantized(qat: bool) -> _Validated:
        return judged(lambda fit, rows: fit.predict_shipped(fit.export(qat=qat), rows))

    def error(validated: _Validated) -> float:
        return error_of(metric, validated.scores[metric], chance)

    floats, first = judged(Fit.predict_float), quantized(method == "qat")
    if problem.experiment.target.int8 and method == "auto" and error(first) > error(floats) + NO_LOSS:
        tuned = quantized(qat=True)
        if error(tuned) <= error(first):
            return True, floats, tuned
    return method == "qat", floats, first
