"""The network's inputs for any rows of the data: from memory where it is small, else made on demand."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.preprocess.pipeline import FittedPipeline, Pipeline
from tinypareto.data.preprocess.step import Batch

HELD_BYTES = 256 * 1024**2  # of prepared samples; a training on them holds about four times as much
BLOCK_BYTES = 8 * 1024**2
FITTED_BYTES, LEAST_FITTED = 64 * 1024**2, 256  # what statistics are taken from, in bytes and in samples

Rows = NDArray[np.integer[Any]]


def is_large(samples: int, pipeline: Pipeline) -> bool:
    return samples * _sample_bytes(pipeline) > HELD_BYTES


@dataclass(frozen=True, eq=False)
class Streamed:
    """Stands in for an array of inputs. Only what an index asks for is preprocessed."""

    x: NDArray[Any]  # raw
    rows: Rows
    preprocess: FittedPipeline

    @classmethod
    def fit(cls, x: NDArray[Any], rows: Rows, pipeline: Pipeline) -> "Streamed":
        """With the statistics of some of the `rows`, always the same."""
        count = max(FITTED_BYTES // _sample_bytes(pipeline), LEAST_FITTED)
        chosen = np.sort(np.random.default_rng(0).permutation(rows)[:count])
        return cls(x, rows, pipeline.fit(_prepared(x, chosen, pipeline)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: slice | Rows) -> Batch:
        return self.preprocess.finish(_prepared(self.x, self.rows[index], self.preprocess.pipeline))

    def at(self, rows: Rows) -> "Streamed":
        return replace(self, rows=rows)

    @property
    def block(self) -> int:
        """How many samples to take at a time."""
        return _block(self.preprocess.pipeline)


Inputs = Batch | Streamed


def in_blocks(x: Inputs) -> Iterator[Batch]:
    if isinstance(x, Streamed):
        yield from (x[start : start + x.block] for start in range(0, max(len(x), 1), x.block))
    else:
        yield x


def _prepared(x: NDArray[Any], rows: Rows, pipeline: Pipeline) -> Batch:
    """A raw sample may be far larger than a prepared one, so few are gathered at a time."""
    if len(rows) <= (block := _block(pipeline)):
        return pipeline.prepare(x[rows])
    return np.concatenate([pipeline.prepare(x[rows[at : at + block]]) for at in range(0, len(rows), block)])


def _block(pipeline: Pipeline) -> int:
    return max(BLOCK_BYTES // (4 * max(pipeline.grids[0].size, pipeline.grids[-1].size)), 1)


def _sample_bytes(pipeline: Pipeline) -> int:
    return 4 * max(pipeline.grids[pipeline.leading].size, pipeline.grids[-1].size)
