"""Optuna's GPSampler as a strategy. It needs PyTorch, which tinypareto does not install."""

from itertools import product

import numpy as np
import optuna
import torch
from optuna.samplers import GPSampler

from tinypareto.runners.strategies.optuna_samplers import OptunaStrategy, encode
from tinypareto.settings.knobs import all_values

BATCH = 1024  # points; the acquisition holds 128 samples of each for every box of the front


class FilteredSampler(GPSampler):
    """Left alone it asks again and again for what is too large or tried.

    Here its acquisition is maximised exactly, over every network that is new and fits.
    """

    allowed: list[dict]

    def _sample_relative_impl(self, study, completed, running, space):
        self._space = space
        return super()._sample_relative_impl(study, completed, running, space)

    def _optimize_acqf(self, acqf, best_params):
        columns = []
        for name, distribution in self._space.items():
            codes = np.array([point[name] for point in self.allowed], dtype=float)
            ordered = isinstance(distribution, optuna.distributions.IntDistribution)
            columns.append((codes + 0.5) / (distribution.high + 1) if ordered else codes)
        x = np.column_stack(columns)
        values = [acqf.eval_acqf_no_grad(x[start : start + BATCH]) for start in range(0, len(x), BATCH)]
        return x[np.concatenate(values).argmax()]


class Gp(OptunaStrategy):
    asks = 1

    def __init__(self):
        torch.set_num_threads(1)
        self._sampler, self._fitting = None, None

    def sampler(self, seed):
        # One for the whole replay, as in ordinary use: each fit starts from the last.
        self._sampler = self._sampler or FilteredSampler(seed=seed)
        self._sampler.allowed = self._allowed
        return self._sampler

    def propose(self, situation):
        knobs = situation.knobs
        if self._fitting is None:
            rows = (dict(zip(knobs, row, strict=True)) for row in product(*map(all_values, knobs.values())))
            self._fitting = [(row, {name: encode(knobs[name], row[name]) for name in knobs}) for row in rows]
        self._fitting = [(params, codes) for params, codes in self._fitting if situation.offer(params)]
        self._allowed = [codes for _, codes in self._fitting]
        return super().propose(situation)
