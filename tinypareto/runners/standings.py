"""How the complete trials compare. Most results change none of this, so it is worked out once."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from tinypareto.objectives.pareto import Floats, non_dominated, spread
from tinypareto.runners.rungs import Outlook
from tinypareto.store.baselines import exported_baselines
from tinypareto.store.folder import Run, cost_objectives
from tinypareto.store.records import Trial

NEAR_TWIN = 0.01  # in error


class Standings:
    """Of the trials that are complete, unless their export failed. The experiment's baselines rival none."""

    def __init__(self, run: Run, rungs: int, finalists: int) -> None:
        self._record, self._rungs, self._finalists = run.record, rungs, finalists
        self._trials: list[Trial] = []  # by number, which settles ties; once for each runtime that fits
        self._table = np.zeros((0, rungs + len(run.record.costs)))  # errors after each rung, then the costs
        self._exported: Mapping[str, float] = {
            model.id: run.record.error(model.validation[run.record.metric]) for model in run.models
        }
        self._int8 = np.zeros(0)  # errors; NaN for a trial that is not exported
        self._baselines: list[Trial] = []  # complete, and still to be exported
        ended = {*run.record.failed_exports, *exported_baselines(run)}
        self.add(*(trial for trial in run.trials if trial.state == "complete" and trial.id not in ended))

    def add(self, *trials: Trial) -> None:
        self._baselines += [trial for trial in trials if trial.baseline is not None]
        record, priced = self._record, [(t, cost) for t in trials if t.baseline is None for cost in t.costs]
        rows = [[*map(record.error, trial.rungs), *cost_objectives(record, cost)] for trial, cost in priced]
        trials = tuple(trial for trial, _ in priced)
        both = [*self._trials, *trials]
        order = np.argsort([trial.number for trial in both], kind="stable")
        self._trials = [both[index] for index in order.tolist()]
        self._table = np.vstack([self._table, *rows])[order]
        self._int8 = np.append(self._int8, [self._exported.get(trial.id, np.nan) for trial in trials])[order]
        for derived in ("outlook", "unexported_finalists", "hopefuls"):
            vars(self).pop(derived, None)

    @property
    def best(self) -> Trial | None:
        return self._trials[self._points[:, 0].argmin()] if self._trials else None

    @cached_property
    def outlook(self) -> Outlook:
        """Each training counts once, in its cheapest runtime."""
        _, firsts = np.unique([trial.number for trial in self._trials], return_index=True)
        return Outlook(*np.hsplit(self._table[firsts], [self._rungs]))

    @cached_property
    def unexported_finalists(self) -> list[Trial]:
        """An exported trial competes with its int8 score, which may let another one in.

        The best is first, unless it barely leads an export: a row of such near twins would take all the time.
        Baselines go before all, once the front has a model.
        """
        record, points, waiting = self._record, self._points.copy(), np.isnan(self._int8)
        points[~waiting, 0] = self._int8[~waiting]
        useful = points[:, 0] < record.error(record.data.majority_validation[record.metric])
        rows = np.flatnonzero(useful | (not useful.any()))
        rows = rows[spread(points[rows], self._finalists)]
        lead = points[~waiting, 0].min(initial=np.inf) - points[rows, 0]
        twins = (lead > 0) & (lead < NEAR_TWIN)
        ranked = [self._trials[row] for row in rows[np.argsort(twins, kind="stable")] if waiting[row]]
        own = list({trial.number: trial for trial in ranked}.values())
        return self._baselines + own if self._exported else own + self._baselines

    @cached_property
    def hopefuls(self) -> list[Trial]:
        """Those that may yet be exported: a finalist may lose points in int8, and let in the second front."""
        waiting = np.flatnonzero(np.isnan(self._int8))
        first = waiting[non_dominated(self._points[waiting])]
        others = np.setdiff1d(waiting, first)
        rows = (*first, *others[non_dominated(self._points[others])])
        return [self._trials[row] for row in rows] + self._baselines

    @property
    def _points(self) -> Floats:
        return self._table[:, self._rungs - 1 :]
