"""A search against the fixed networks of González Navarro (2022), on simulated data, over three seeds.

`python -m benchmarks.thesis_networks cabin|room [--budget 5min] [--workers 1]`

A seed fixes the split and every training. Each fixed network gets the same samples and recipe as the search's
models, batch norm included, and ignores the device's limits.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean

import tinypareto
from benchmarks.fixed import fixed_network

HERE = Path(__file__).parent
SIZE = {"data.simulate": {"recordings": 2240, "sessions": 70}, "data.test": {"fraction": 0.5}}


def tycnn(**knobs):
    return {"space": {"family": "tycnn", "batch_norm": True, **knobs}}


def detector(loss):
    task = {"name": "range_detection", "output": "dense", "loss": loss}
    return tycnn(kernel=5, blocks=3, filters=18) | {"task": task, "data.preprocess": ["range_time"]}


STUDIES = {
    "cabin": (
        "counting_3_classes.yaml",
        {
            "table 10": tycnn(kernel=7, blocks=2, filters=22),
            "table 14, scaled": tycnn(kernel=7, blocks=2, filters=16, filter_growth=4),
            "table 16": tycnn(
                kernel=3, blocks=1, filters=12, dilation=2, depthwise=True, convs_per_block=1, pooling=False
            ),
        },
    ),
    "room": (
        "range_detection.yaml",
        {"table 33": detector("squared_error"), "table 33, YOLO loss": detector("yolo")},
    ),
}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--budget", default="5min")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    name, networks = STUDIES[options.study]
    example, rows = HERE.parent / "examples" / name, {}
    for seed in range(3):
        overrides = SIZE | {"seed": seed, "data.simulate.name": f"uwb_{options.study}"}
        if (out := Path("runs", f"{options.study}-{seed}")).exists():
            parser.error(f"{out} would be extended, not repeated. Remove it first.")
        run = tinypareto.run(
            example, out=out, budget=options.budget, workers=options.workers, overrides=overrides
        )
        best = run.front[0].model_dump(include={"params", "validation", "test", "cost"})
        rows.setdefault("search", []).append(best | {"trials": len(run.trials)})
        for label, changes in networks.items():
            rows.setdefault(label, []).append(fixed_network(example, overrides | changes))
        means = {
            label: {metric: fmean(row["test"][metric] for row in seeds) for metric in best["validation"]}
            for label, seeds in rows.items()
        }
        summary = {"budget": options.budget, "workers": options.workers, "means": means, "seeds": rows}
        (HERE / "results" / f"thesis_{options.study}.json").write_text(json.dumps(summary, indent=1) + "\n")


if __name__ == "__main__":
    main()
