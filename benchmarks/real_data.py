"""An example on real data over three seeds, beside its hand-designed rival if it has one.

`python -m benchmarks.real_data EXAMPLE.yaml DATA [--budget 5min] [--workers 2]`
"""

import argparse
import json
from pathlib import Path
from statistics import fmean, median

import tinypareto
from benchmarks.fixed import fixed_network

RESULTS = Path(__file__).parent / "results"
# MLPerf Tiny's networks, which are their families' defaults. Each gets the recipe of the searched model.
MFCCS = [{"log_mel": {"low": 20, "coefficients": 10, "normalize": True}}]
RIVALS = {
    "fsdd": {
        "DS-CNN on its own MFCCs": {"space": "ds_cnn", "data.preprocess": MFCCS},
        "DS-CNN on our input": {"space": "ds_cnn"},
    },
    "cifar10": {"ResNet-8": {"space": "resnet"}},
}


def busy_share(run, workers):
    """Of the workers' time, from the first trial to half of the budget. Trials in flight count as idle."""
    early = [trial for trial in run.trials if trial.ended_at and trial.ended_at < run.record.seconds / 2]
    span = max(trial.ended_at for trial in early) - min(trial.ended_at - trial.seconds for trial in early)
    return round(sum(trial.seconds for trial in early) / span / workers, 3)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("example", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--budget")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    rows, rivals, name = [], {}, options.example.stem
    for seed in range(3):
        overrides = {"seed": seed, "data.path": str(options.data.resolve())}
        if (out := Path("runs", f"{name}-{seed}")).exists():
            parser.error(f"{out} would be extended, not repeated. Remove it first.")
        run = tinypareto.run(
            options.example, out=out, budget=options.budget, workers=options.workers, overrides=overrides
        )
        best, metric = run.front[0], run.record.metric
        effort = {"seconds": round(run.record.seconds), "trials": len(run.trials)}
        rows.append(
            {"seed": seed, **effort, "busy": busy_share(run, options.workers)}
            | best.model_dump(include={"params", "validation", "test", "cost"})
        )
        scores = [row["test"][metric] for row in rows]
        summary = {"workers": options.workers, "median": median(scores), "mean": fmean(scores)}
        recipe = {"training": run.details(best.id).knobs["training"]}
        for rival, own in RIVALS.get(name, {}).items():
            runs = rivals.setdefault(rival, [])
            runs.append(fixed_network(options.example, overrides | recipe | own))
            summary[rival] = {"mean": fmean(row["test"][metric] for row in runs), "seeds": runs}
        (RESULTS / f"{name}.json").write_text(json.dumps(summary | {"first_models": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
