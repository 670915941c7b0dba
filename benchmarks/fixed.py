"""A hand-designed network, trained on the samples that a search's models ship with, whatever its costs."""

from tinypareto.api.experiments import open_document
from tinypareto.constraints.pricing import price
from tinypareto.data.loading import load_dataset
from tinypareto.data.splits import make_splits
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.network.lowering import lower
from tinypareto.runners.jobs import Problem
from tinypareto.runners.plan import make_space
from tinypareto.training.runtime import start_tensorflow


def fixed_network(example, overrides):
    start_tensorflow()
    from tinypareto.runners.work.workbench import Workbench

    experiment = parse_experiment(open_document(example, overrides))
    dataset = load_dataset(experiment.data, experiment.task.kind.labels)
    splits = make_splits(dataset, experiment.data, experiment.validation, experiment.seed)
    candidate = make_space(experiment, dataset).candidate({})
    rows = splits.development if splits.refit else splits.folds[0].train
    fit = Workbench(Problem(experiment, dataset, splits)).fit(candidate, rows)
    y = dataset.y[splits.test]
    cost = price(lower(candidate.shipped), experiment.target, candidate.pipeline.held_bytes)
    return {
        "test": fit.decoder.score(fit.predict_shipped(fit.export(qat=False), splits.test), y),
        "float_test": fit.decoder.score(fit.predict_float(splits.test), y),
        "cost": cost.model_dump(),
    }
