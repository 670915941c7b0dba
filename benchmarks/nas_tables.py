"""Strategies replayed on NAS-Bench-Macro and Channel-Bench-Macro (X. Su et al.).

python -m benchmarks.nas_tables FOLDER [STRATEGY ...]

The strategies named are replayed anew; the others' curves are read from results/nas_tables.json.
`gp`, Optuna's GPSampler, needs PyTorch.
"""

import gzip
import json
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from benchmarks.replay import Network, Table, replay
from tinypareto.runners.strategies.registry import STRATEGIES
from tinypareto.settings.knobs import Choice

RESULTS = Path(__file__).parent / "results" / "nas_tables.json"
IMAGES = Path(__file__).parents[1] / "docs" / "images"
TRAININGS, BUDGETS = 120, 40
SEEDS = {"known_cost": 20, "gp": 5, "tpe": 20, "nsga2": 20, "evolution": 20, "random": 20}
TITLES = {"macro": "NAS-Bench-Macro", "channel": "Channel-Bench-Macro"}


def read_tables(folder):
    macro = json.loads((folder / "nas-bench-macro_cifar10.json").read_bytes())
    channel = json.loads(gzip.decompress((folder / "channel-bench-mobilenet.json.gz").read_bytes()))
    return {
        "macro": cheaper_half(macro, "test_acc", {"0": "skip", "1": "mb3_k3", "2": "mb6_k5"}),
        "channel": cheaper_half(channel, "acc", {digit: int(digit) for digit in "1234"}),
    }


def cheaper_half(rows, accuracies, values):
    """A row's name has a digit for each layer. Rows with the same results are one network."""
    distinct, networks = {}, {}
    for name, row in rows.items():
        errors = tuple(1 - accuracy / 100 for accuracy in row[accuracies])
        fields = (row["flops"],), (row["flops"], row["params"]), errors
        networks[json.dumps([values[digit] for digit in name])] = distinct.setdefault(
            fields, Network(*fields)
        )
    limit = np.median([network.costs[0] for network in distinct.values()])
    knobs = {f"layer{index}": Choice(tuple(values.values())) for index in range(len(name))}
    return Table(knobs, {key: network for key, network in networks.items() if network.costs[0] <= limit})


def losses(table, trained):
    """After each training: points of accuracy lost against the true front, averaged over MAC budgets.

    A budget's model is chosen on its observed error and scored by its mean error. A budget with no model
    scores as the table's worst percentile, as does any model below that.
    """
    macs, errors = np.array([(n.costs[0], np.mean(n.errors)) for n in set(table.networks.values())]).T
    budgets, worst = np.geomspace(macs.min(), macs.max(), BUDGETS) * (1 + 1e-9), np.percentile(errors, 99)
    best = np.where(macs[:, None] <= budgets, errors[:, None], worst).min(axis=0).clip(max=worst)
    observed, held, curve = np.ones(BUDGETS), np.full(BUDGETS, worst), []
    for network, error in trained:
        taken = (network.costs[0] <= budgets) & (error < observed)
        observed[taken], held[taken] = error, min(np.mean(network.errors), worst)
        curve.append(round(100 * float((held - best).mean()), 4))
    return curve


def curve_of(name, table, seed):
    if name == "gp":
        from benchmarks.gp_rival import Gp as create
    else:
        create = STRATEGIES[name]
    with closing(create()) as strategy, threadpool_limits(1):
        return losses(table, replay(strategy, table, TRAININGS, seed))


def save(table, name, curves):
    """Keep the quartiles over seeds."""
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    quartiles = np.percentile(curves, [25, 50, 75], axis=0).round(4).tolist()
    results.setdefault(table, {})[name] = {"seeds": len(curves), "quartiles": quartiles}
    RESULTS.write_text(json.dumps(results, separators=(",", ":")) + "\n")


def summarise(key, medians):
    print(f"\n| {TITLES[key]} | Seeds | 20 | 40 | 60 | 120 | `known_cost` matches its 120 at |")
    print("| --- " * 7 + "|")
    for name, median in medians.items():
        shown = " | ".join(f"{median[count - 1]:.3f}" for count in (20, 40, 60, 120))
        matched = next(iter(np.flatnonzero(medians["known_cost"] <= median[-1]) + 1), "never")
        print(f"| `{name}` | {SEEDS[name]} | {shown} | {'' if name == 'known_cost' else matched} |")


def plot(key, results, goal):
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    counts = np.arange(1, TRAININGS + 1)
    for name in SEEDS:
        low, median, high = results[name]["quartiles"]
        (line,) = axes.plot(counts, median, label=name, linewidth=2.5 if name == "known_cost" else 1.2)
        axes.fill_between(counts, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
    axes.axhline(goal, color="black", linestyle=":", linewidth=1, label="best rival at 120")
    axes.set(title=TITLES[key], xlabel="Networks trained", ylabel="Points of accuracy lost", yscale="log")
    axes.set_xlim(1, TRAININGS)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "25" else "")
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(IMAGES / f"nas_{key}.png", dpi=100)


def main(folder, *names):
    for key, table in read_tables(Path(folder)).items():
        for name in names:
            save(key, name, [curve_of(name, table, seed) for seed in range(SEEDS[name])])
        results = json.loads(RESULTS.read_text())[key]
        medians = {name: np.array(results[name]["quartiles"][1]) for name in SEEDS}
        summarise(key, medians)
        plot(key, results, min(medians[name][-1] for name in SEEDS if name != "known_cost"))


if __name__ == "__main__":
    main(*sys.argv[1:])
