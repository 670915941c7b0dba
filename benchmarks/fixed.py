"""A hand-designed network, trained on the samples that a search's models ship with, whatever its costs."""

from tinypareto.api.experiments import open_document
from tinypareto.constraints.pricing import price
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.network.lowering import lower
from tinypareto.runners.plan import Plan
from tinypareto.training.runtime import start_tensorflow


def fixed_network(example, overrides):
    start_tensorflow()
    from tinypareto.runners.work.workbench import Workbench

    plan = Plan.make(parse_experiment(open_document(example, overrides)))
    experiment, dataset, splits = plan.problem.experiment, plan.problem.dataset, plan.problem.splits
    candidate = plan.catalogue.space.candidate({})
    rows = splits.development if splits.refit else splits.folds[0].train
    fit = Workbench(plan.problem).fit(candidate, rows)
    y = dataset.y[splits.test]
    cost = price(lower(candidate.shipped), experiment.target, candidate.pipeline.held_bytes)
    return {
        "test": fit.decoder.score(fit.predict_shipped(fit.export(qat=False), splits.test), y),
        "float_test": fit.decoder.score(fit.predict_float(splits.test), y),
        "cost": cost.model_dump(),
    }
