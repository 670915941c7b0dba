"""The Pareto plot as an SVG and a PNG, for a pull request or a paper."""

import warnings
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator

from tinypareto.constraints.cost import cost_of
from tinypareto.objectives.pareto import non_dominated
from tinypareto.reports.run_view import RunView, plotted, score_axis
from tinypareto.reports.wording import AXES

_COLORS = ("#2563c9", "#c2570c", "#12805c", "#9440b8", "#b3244f", "#6b6f1a")
_MARKERS = "osD^vP"  # runs stay apart in a grey print
_LIMIT_COLOR = "#b42318"


def front_images(views: Sequence[RunView], differences: Sequence[str]) -> dict[str, bytes]:
    """Validation against the first cost objective."""
    style = rc_context(
        {
            "font.size": 9,
            "text.parse_math": False,  # a name with a $ in it is no formula
            "svg.hashsalt": "front",  # the same run gives the same file
            "axes.spines.top": False,
            "axes.spines.right": False,
        }
    )
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _figure(plotted(views), differences)
        figure.savefig(png := BytesIO(), format="png", dpi=200)
        figure.savefig(svg := BytesIO(), format="svg", dpi=200, metadata={"Date": None})
    return {"front.png": png.getvalue(), "front.svg": svg.getvalue()}


def _figure(views: Sequence[RunView], differences: Sequence[str]) -> Figure:
    figure, cost = Figure(figsize=(6.4, 4.2)), (*views[0].record.costs, "macs")[0]
    axes = figure.add_axes((0.095, 0.2, 0.88, 0.71))
    _draw_cost_axis(axes, views, cost)
    axes.set_ylabel(score_axis(views, "validation")[0])
    axes.set_title(
        _name(views[0]) if len(views) == 1 else "Pareto fronts", loc="left", fontweight="bold", y=1.03
    )
    for sentence in differences[:1]:
        axes.text(0.01, 0.02, sentence, color=_LIMIT_COLOR, fontsize=8, transform=axes.transAxes)
    for view in views:
        _draw_run(axes, view, cost, len(views))
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="lower center", ncols=3, fontsize=8, frameon=False, handletextpad=0.2)
    else:
        axes.text(0.5, 0.5, "Nothing to plot yet", ha="center", transform=axes.transAxes)
    axes.grid(color="0.92", linewidth=0.6)
    axes.set_axisbelow(True)
    return figure


def _name(view: RunView) -> str:
    return view.label + " (simulated data)" * view.record.data.simulated


def _draw_cost_axis(axes: Axes, views: Sequence[RunView], cost: str) -> None:
    title, unit = AXES[cost]
    limits = {view.record.limits[cost] / unit for view in views if cost in view.record.limits}
    values = [*limits, *(cost_of(trial.cost, cost) / unit for view in views for trial in view.run.trials)]
    low, high = min(values, default=1) / 1.3, max(values, default=1) * 1.3
    axes.set(xscale="log", xlim=(low, high), xlabel=title)
    ticks = (1,) if high > 5000 * low else (1, 2, 5) if high > 5 * low else range(1, 10)
    axes.xaxis.set_major_locator(LogLocator(subs=ticks))
    axes.xaxis.set_major_formatter(EngFormatter() if cost == "macs" else "{x:g}")
    axes.minorticks_off()
    for limit in limits:
        axes.axvline(limit, color=_LIMIT_COLOR, linestyle="--", linewidth=0.8)
        axes.annotate(
            "limit", (limit, 1.01), xycoords=("data", "axes fraction"), color=_LIMIT_COLOR, ha="center"
        )


def _draw_run(axes: Axes, view: RunView, cost: str, runs: int) -> None:
    """With more runs than colours, a front bears its run's number in place of a legend entry."""
    named, crowded, step = runs == 1, runs > len(_COLORS), score_axis([view], "validation")[1]
    unit, color, marker = AXES[cost][1], _COLORS[view.index % 6], _MARKERS[view.index % 6]
    if (trials := view.background) and not crowded:
        axes.plot(
            [cost_of(trial.cost, cost) / unit for trial in trials],
            [trial.validation[view.record.metric] / step for trial in trials],
            ".",
            color="0.4" if named else color,
            alpha=0.3,
            markeredgewidth=0,
            rasterized=len(trials) > 500,
            label="Other trials (float)" if view.index == 0 else None,
        )
    for name, spent, exported, _ in () if crowded else view.baselines:
        if exported:
            place = cost_of(spent, cost) / unit, exported.validation[view.record.metric] / step
            axes.plot(*place, "x", color="black" if named else color, markersize=6)
            axes.annotate(name, place, (5, -9), textcoords="offset points", fontsize=8, parse_math=False)
    if not view.models:
        return
    x = np.array([cost_of(model.model.cost, cost) / unit for model in view.models])
    y = np.array([model.score / step for model in view.models])
    bars = np.abs(np.array([model.standing.interval for model in view.models]).T / step - y)
    edge = non_dominated(np.column_stack([x, -view.scale.sign * y]))
    axes.step(x[edge], y[edge], where="post", color=color, linewidth=1.2)
    if crowded:
        label = f"Front ({view.words.precision}), numbered by run" if view.index == 0 else None
        axes.plot(x, y, marker, color=color, markersize=3, label=label)
        axes.annotate(str(view.index + 1), (x[0], y[0]), (3, -2), textcoords="offset points", fontsize=6)
        return
    axes.errorbar(x, y, bars, fmt="none", color=color, alpha=0.35, linewidth=1)
    precision = view.words.precision
    label = f"Front ({precision}, 95% interval)" if named else f"{precision}: {_name(view)}"
    axes.plot(x, y, marker, color=color, markersize=5, label=label)
    for model, point in zip(view.models, zip(x, y, strict=True), strict=True):
        if model is view.recommended:
            ring = "Recommended" if view.index == 0 else None
            axes.plot(*point, "o", color="black", fillstyle="none", markersize=11, label=ring)
            axes.annotate(model.model.id, point, (-7, 7), textcoords="offset points", ha="right", fontsize=8)
