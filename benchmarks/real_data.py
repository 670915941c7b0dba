"""An example on real data over three seeds: `python -m benchmarks.real_data EXAMPLE.yaml DATA`."""

import json
import sys
from pathlib import Path
from statistics import median

import tinypareto

RESULTS = Path(__file__).parent / "results"
WORKERS = 2


def busy_share(run):
    """Of the workers' time, from the first trial to half of the budget. Trials in flight count as idle."""
    early = [trial for trial in run.trials if trial.ended_at and trial.ended_at < run.record.seconds / 2]
    span = max(trial.ended_at for trial in early) - min(trial.ended_at - trial.seconds for trial in early)
    return round(sum(trial.seconds for trial in early) / span / WORKERS, 3)


def main(example, data):
    rows, name = [], Path(example).stem
    for seed in range(3):
        overrides = {"seed": seed, "data.path": str(Path(data).resolve())}
        if (out := Path("runs", f"{name}-{seed}")).exists():
            sys.exit(f"{out} would be extended, not repeated. Remove it first.")
        run = tinypareto.run(example, out=out, workers=WORKERS, overrides=overrides)
        best = run.front[0].entry().model_dump(include={"params", "validation", "test", "cost"})
        rows.append(
            {
                "seed": seed,
                "seconds": round(run.record.seconds),
                "trials": len(run.trials),
                "busy": busy_share(run),
                **best,
            }
        )
        summary = {
            "median_test_accuracy": median(row["test"]["accuracy"] for row in rows),
            "first_models": rows,
        }
        (RESULTS / f"{name}.json").write_text(json.dumps(summary, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
