"""Hypervolume against CPU seconds, replayed from `benchmarks.curves`: `python -m benchmarks.end_to_end`.

One worker trains; its time is the recorded one, plus the strategy's own as measured here.
"""

import json
import sys
import time
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import curves
from tinypareto.experiment.spaces import parse_space
from tinypareto.runners.rungs import STEP_SHARES, Outlook, ladder
from tinypareto.runners.strategies.base import Observation, Point, Situation
from tinypareto.runners.strategies.registry import STRATEGIES

RESULTS = curves.RESULTS / "end_to_end.json"
PLOT = Path(__file__).parents[1] / "docs" / "images" / "end_to_end.png"
MAJORITY_ERROR = {"fashion_mnist": 0.9, "cabin": 0.65}
TRAININGS, SEEDS = 60, range(20)
TIMES = np.geomspace(0.01, 1, 81)  # as shares of a method's budget
STOCK = {"Optuna TPE": "tpe", "KerasTuner Hyperband": "hyperband", "grid": "grid"}
OTHERS = ("tpe", "hyperband", "grid", "random", "nsga2", "evolution")
KNOBS = parse_space(curves.SPACE).knobs


@dataclass(frozen=True, eq=False)
class Network:
    point: Point
    errors: list[float]  # so far, after each rung
    test_error: float
    seconds: dict  # by trainer, for each rung
    scoring: float  # what our trainer saves at a rung where nothing is decided
    set_up: float  # what stock Keras pays again to go on with a paused trial


def load(task):
    networks, parts = {}, len(STEP_SHARES)
    for ours, stock in zip(curves.read(task, "ours"), curves.read(task, "stock"), strict=True):
        folds = ours["errors"][parts:]
        rungs = ladder(len(folds), part_way=True)
        stretches = np.diff([0, *(rung.folds_done for rung in rungs)])
        starts = np.diff([-1, *(rung.fold for rung in rungs)])
        params = dict(zip(KNOBS, ours["knobs"], strict=True))
        networks[json.dumps(params)] = Network(
            Point(params, [ours["macs"]], [ours["macs"], ours["flash"]], ours["effort"]),
            [*ours["errors"][:parts], *(np.cumsum(folds) / np.arange(1, len(folds) + 1))],
            ours["test_error"],
            {"ours": ours["seconds"], "stock": stretches * stock["steps"] + starts * stock["set_up"]},
            ours["scoring"],
            stock["set_up"],
        )
    return networks, [rung.folds_done / len(folds) for rung in rungs]


def replay(strategy, networks, rungs, budgets, seed, stopping):
    """(seconds by trainer, network) for each trial that completes, until every trainer's budget is spent."""
    trials, spent, done = {}, dict.fromkeys(budgets, 0.0), []

    def find(params):
        return networks.get(json.dumps({name: params[name] for name in KNOBS}))

    def offer(params):
        return network.point if (network := find(params)) and network not in trials else None

    while any(spent[trainer] < budget for trainer, budget in budgets.items()):
        start = time.process_time()
        complete = [network for _, network in done]
        errors = np.array([network.errors for network in complete]).reshape(-1, len(rungs))
        outlook = Outlook(errors, np.array([network.point.costs for network in complete]).reshape(-1, 1))
        seen = [replace(trial, error=outlook.expected(trial.errors)) for trial in trials.values()]
        options = [network.point for network in networks.values() if network not in trials]
        if not (proposal := strategy.propose(Situation(KNOBS, options, offer, seen, rungs, [], seed))):
            break
        thinking, network = time.process_time() - start, find(proposal.point.params)
        first, state = len(trials[network].errors) if network in trials else 0, "complete"
        for reached in range(first + 1, len(rungs) + 1):
            if reached < len(rungs) and reached == proposal.until:
                state = "paused"
            elif (
                reached < len(rungs)
                and stopping
                and outlook.hopeless(
                    network.errors[:reached], network.point.costs, part_way=reached <= len(STEP_SHARES)
                )
            ):
                state = "stopped"
            if state != "complete":
                break
        trials[network] = Observation(network.point, state, network.errors[:reached], None)
        unscored = 0 if stopping else max(min(reached - 1, len(STEP_SHARES)) - first, 0)
        extra = {
            "ours": -unscored * network.scoring,
            "stock": network.set_up * (0 < first <= len(STEP_SHARES)),
        }
        for trainer in spent:
            spent[trainer] += thinking + extra[trainer] + sum(network.seconds[trainer][first:reached])
        if state == "complete":
            done.append((dict(spent), network))
    return done


def hypervolume(complete, least_macs, majority_error):
    """The test points gained over the majority by the best in validation, averaged over log MAC budgets."""
    volume, best, edge = 0, None, np.log(least_macs)
    for network in [*sorted(complete, key=lambda network: network.point.costs), None]:
        reach = np.log(network.point.costs[0] if network else curves.MAX_MACS)
        volume, edge = volume + (reach - edge) * (majority_error - best.test_error if best else 0), reach
        if network and (best is None or network.errors[-1] < best.errors[-1]):
            best = network
    return 100 * volume / np.log(curves.MAX_MACS / least_macs)


def mean_curves(task, name, stopping, trainers, seeds=SEEDS):
    networks, rungs = load(task)
    least = min(network.point.costs[0] for network in networks.values())
    budgets = {t: TRAININGS * np.mean([sum(n.seconds[t]) for n in networks.values()]) for t in trainers}
    volumes = {trainer: [] for trainer in trainers}
    for seed in seeds:
        with closing(STRATEGIES[name]()) as strategy:
            done = replay(strategy, networks, rungs, budgets, seed, stopping)
        for trainer, budget in budgets.items():
            by_then = ([n for spent, n in done if spent[trainer] <= share * budget] for share in TIMES)
            volumes[trainer].append([hypervolume(found, least, MAJORITY_ERROR[task]) for found in by_then])
    return {
        trainer: {"budget": round(budgets[trainer], 1), "volumes": np.mean(rows, axis=0).round(3).tolist()}
        for trainer, rows in volumes.items()
    }


def speed_up(curve, rival):
    """The rival's whole time over the time from which `curve` stays at the rival's final hypervolume."""
    below = np.flatnonzero(np.array(curve["volumes"]) < rival["volumes"][-1])
    if below[-1] == len(TIMES) - 1:
        return None
    return round(float(rival["budget"] / (curve["budget"] * TIMES[below[-1] + 1])), 1)


def summary(found):
    stock, other = (
        max(names, key=lambda name: found[name][trainer]["volumes"][-1])
        for names, trainer in ((STOCK.values(), "stock"), (OTHERS, "ours"))
    )
    steps = {"trainer": found[stock], "sampler": found["known_cost"], "rungs": found["default"]}
    return {
        "best on stock fit": stock,
        "speed-up over it": {
            step: speed_up(curve["ours"], found[stock]["stock"]) for step, curve in steps.items()
        },
        "best other strategy on our trainer": other,
        "speed-up over that": speed_up(found["default"]["ours"], found[other]["ours"]),
    }


def plot(results):
    from matplotlib.figure import Figure

    figure = Figure((10, 3.8), dpi=110, layout="constrained")
    for axes, (task, found) in zip(figure.subplots(1, len(results)), results.items(), strict=True):
        other = summary(found)["best other strategy on our trainer"]
        lines = {"tinypareto": found["default"]["ours"], "without rungs": found["known_cost"]["ours"]}
        lines[f"{other} on our trainer"] = found[other]["ours"]
        lines |= {f"{label} on stock fit": found[name]["stock"] for label, name in STOCK.items()}
        for label, curve in lines.items():
            axes.plot(
                TIMES * curve["budget"],
                curve["volumes"],
                label=label,
                lw=2.5 if label == "tinypareto" else 1.2,
            )
        top = max(curve["volumes"][-1] for curve in lines.values())
        title = {"cabin": "Cabin radar (simulated)", "fashion_mnist": "Fashion-MNIST"}[task]
        axes.set(
            xscale="log",
            xlabel="CPU seconds",
            ylabel="Hypervolume (points)",
            title=title,
            ylim=(top - 12, top + 1),
        )
        axes.grid(alpha=0.3)
        axes.legend(fontsize=8, loc="upper left")
    figure.savefig(PLOT)


def main(*again):
    """Saved replays are kept, except those named."""
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for task in curves.TASKS:
        found = results.setdefault(task, {})
        for name in ("default", "known_cost", *OTHERS):
            if name not in found or name in again:
                trainers = ("ours", "stock") if name in STOCK.values() else ("ours",)
                found[name] = mean_curves(
                    task, name.replace("default", "known_cost"), name == "default", trainers
                )
                RESULTS.write_text(json.dumps(results, separators=(",", ":")) + "\n")
        print(task, summary(found), flush=True)
    plot(results)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
