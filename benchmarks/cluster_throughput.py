"""The same trials on two local workers and on `--cluster local`: `python -m benchmarks.cluster_throughput`.

The arguments are the rounds and the trials. Throughput is taken once the workers are warm; the time of the
whole run, with start-up and export, is given too.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import tinypareto

RESULTS = Path(__file__).parent / "results" / "cluster_throughput.json"
SIDES = {"workers": None, "cluster": "local"}
RANGE_DOPPLER = {"fft": 256, "skip_range_bins": 12, "doppler_bins": 86}
WARM_TRIALS = 3  # the linear baseline, and one for each worker


def measure(cluster, trials):
    experiment = {
        "data": {"simulate": "uwb_cabin", "preprocess": [{"range_doppler": RANGE_DOPPLER}, "zscore"]},
        "task": "classification",
        "device": "esp32",
        "space": {
            "family": "tycnn",
            "kernel": 3,
            "blocks": 2,
            "filters": 8,
            "dropout": [i / 100 for i in range(trials - 1)],
        },
        "training": {"steps": 200},
        "validation": {"folds": 2},
        "search": {"strategy": "grid", "early_stopping": False, "finalists": 1},
        "budget": {"trials": trials},
    }
    with tempfile.TemporaryDirectory() as out:
        started = time.monotonic()
        run = tinypareto.run(experiment, out=out, workers=2, cluster=cluster, quiet=True)
        seconds = time.monotonic() - started
    ends = sorted(trial.ended_at for trial in run.trials)[WARM_TRIALS - 1 :]
    timing = {"trials_per_minute": 60 * (len(ends) - 1) / (ends[-1] - ends[0]), "run_seconds": seconds}
    return timing, sorted((trial.params.get("dropout", -1), trial.rungs) for trial in run.trials)


def main(rounds=3, trials=30):
    timings, scores = {side: [] for side in SIDES}, []
    for number in range(rounds):
        for side in sorted(SIDES, reverse=number % 2 == 0):
            timing, scored = measure(SIDES[side], trials)
            timings[side].append({name: round(value, 2) for name, value in timing.items()})
            scores.append(scored)
            print(side, timings[side][-1], flush=True)
    if any(scored != scores[0] for scored in scores):
        raise SystemExit("The runs did not train the same trials to the same scores.")
    rates = {side: median(timing["trials_per_minute"] for timing in timings[side]) for side in SIDES}
    ratio = round(rates["cluster"] / rates["workers"], 3)
    print("the cluster's share of the local throughput:", ratio)
    RESULTS.write_text(json.dumps({"trials": trials, "ratio": ratio} | timings, indent=1) + "\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
