"""What int8 and channel pruning cost in accuracy: `python -m benchmarks.compression CIFAR10_FOLDER`.

Each network goes through the search's own finalist job, so the int8 figure is that of the shipped file.
"""

import json
import sys
import time
from pathlib import Path

from benchmarks.datasets import fashion_mnist
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.runners.jobs import Finalize
from tinypareto.runners.plan import Plan
from tinypareto.settings.document import Document
from tinypareto.store.folder import DETAILS
from tinypareto.store.records import Details, Trial
from tinypareto.training.runtime import start_tensorflow

RESULTS = Path(__file__).parent / "results" / "compression.json"
BASE = {"family": "tycnn", "kernel": 3, "blocks": 2, "filters": 12, "filter_growth": 2, "batch_norm": True}
NETWORKS = {
    "plain": {},
    "no batch norm": {"batch_norm": False},
    "dilated": {"dilation": 2},
    "separable": {"depthwise": True},
    "separable, dilated, global average": {"depthwise": True, "dilation": 2, "avg_pool": True},
}
PRUNING = {"16 filters, half pruned": (16, 0.5), "8 filters": (8, 0)}
SEEDS = range(3)


def ship(data, knobs, seed=0, **compression):
    from tinypareto.runners.work.finalize import finalize
    from tinypareto.runners.work.workbench import Workbench

    values = {"data": data, "task": "classification", "device": "esp32", "space": BASE | knobs, "seed": seed}
    plan = Plan.make(parse_experiment(Document(values | {"compression": compression})))
    (priced,), bench = plan.catalogue.starters, Workbench(plan.problem)
    start = time.process_time()
    saved = tuple(
        bench.fit(priced.candidate, f.train).checkpoint.to_bytes() for f in plan.problem.splits.folds
    )
    seconds = time.process_time() - start
    exported = finalize(
        bench, Finalize(Trial(number=0, params={}, cost=priced.cost), priced.candidate, saved, {})
    )
    return {
        "float": Details.model_validate_json(exported.files[DETAILS]).float_test["accuracy"],
        "int8": exported.manifest.test["accuracy"],
        "samples": exported.manifest.test["samples"],
        "quantization": exported.manifest.quantization,
        "macs": priced.cost.macs,
        "training_seconds": round(seconds, 1),
    }


def main(cifar10):
    start_tensorflow()
    rows = []

    def note(**row):
        print(row, flush=True)
        rows.append(row)
        RESULTS.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")

    for name, data in {"Fashion-MNIST": fashion_mnist(), "CIFAR-10 subset": {"path": cifar10}}.items():
        for network, knobs in NETWORKS.items():
            note(data=name, network=network, **ship(data, knobs))
        for network, (filters, share) in PRUNING.items():
            for seed in SEEDS:
                note(
                    data=name,
                    network=network,
                    seed=seed,
                    **ship(data, {"filters": filters}, seed, channel_pruning=share),
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
