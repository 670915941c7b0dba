"""Prepared samples, kept between the trials of a search."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess.grid import Grid, arrange
from tinypareto.data.preprocess.inputs import Inputs, Rows, Streamed, is_large
from tinypareto.data.preprocess.pipeline import FittedPipeline, Pipeline
from tinypareto.data.preprocess.step import Batch, Step

MAX_BYTES = 1024**3


class PreparedCache:
    """`pipeline.prepare(x)` for any pipeline. Those that begin with the same steps share that work."""

    def __init__(self, x: NDArray[Any]) -> None:
        self._x = x
        self._kept: OrderedDict[tuple[SampleSpec, tuple[Step, ...]], Batch] = OrderedDict()

    def __call__(self, pipeline: Pipeline) -> Batch | None:
        """None where they are too many to hold."""
        return None if is_large(len(self._x), pipeline) else self._after(pipeline, pipeline.leading)

    def fit(self, pipeline: Pipeline, rows: Rows) -> tuple[FittedPipeline, Callable[[Rows], Inputs]]:
        """The statistics of `rows` alone, and what gives the inputs of any rows with them."""
        if (prepared := self(pipeline)) is None:
            streamed = Streamed.fit(self._x, rows, pipeline)
            return streamed.preprocess, streamed.at
        fitted = pipeline.fit(prepared[rows])
        return fitted, lambda wanted: fitted.finish(prepared[wanted])

    def _after(self, pipeline: Pipeline, steps: int) -> Batch:
        key = pipeline.named_spec, pipeline.steps[:steps]
        if key not in self._kept:
            start = max((done for done in range(steps) if self._worth(pipeline.grids[done])), default=0)
            x = self._after(pipeline, start) if start else arrange(pipeline.named_spec, self._x)
            self._make_room(self._bytes(pipeline.grids[steps]))
            self._kept[key] = pipeline.run(x, start, [{}] * (steps - start))
        self._kept.move_to_end(key)
        return self._kept[key]

    def _worth(self, grid: Grid) -> bool:
        """Whether to keep a result on the way. Raw values are as quick to cut out again."""
        return not grid.raw and self._bytes(grid) <= MAX_BYTES // 2

    def _bytes(self, grid: Grid) -> int:
        return 4 * len(self._x) * grid.size

    def _make_room(self, size: int) -> None:
        while self._kept and size + sum(batch.nbytes for batch in self._kept.values()) > MAX_BYTES:
            self._kept.popitem(last=False)
