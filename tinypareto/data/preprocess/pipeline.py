"""A chain of steps from a raw sample to the network's input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess import STEPS
from tinypareto.data.preprocess.chunks import chunks
from tinypareto.data.preprocess.grid import Grid, arrange, name_axes, raw_grid, raw_rulers
from tinypareto.data.preprocess.ruler import Rulers
from tinypareto.data.preprocess.step import Batch, Buffer, Step, Tables
from tinypareto.errors import UserError
from tinypareto.settings.units import show_bytes

QUANTIZE_FLOPS = 5
MAX_VALUES = 2**24  # of one sample after any step
MAX_PREPARED_BYTES = 8 * 1024**3


@dataclass(frozen=True)
class Pipeline:
    spec: SampleSpec
    steps: tuple[Step, ...]

    @cached_property
    def named_spec(self) -> SampleSpec:
        """The spec with its axes named, as the steps read them."""
        return name_axes(
            self.spec,
            expects_iq=any(step.expects_iq for step in self.steps),
            expects_time=any(step.expects_time for step in self.steps),
        )

    @cached_property
    def grids(self) -> tuple[Grid, ...]:
        """The input of each step, and then the output of the last."""
        grids = [raw_grid(self.named_spec)]
        for index, step in enumerate(self.steps):
            if any(earlier.name == step.name for earlier in self.steps[:index]):
                raise step.refusal("it is listed twice. List each step once.")
            if step.expects_time and "time" not in (self.named_spec.axes or ()):
                raise step.refusal("the samples have no 'time' axis. Name it in 'axes', or remove the step.")
            grids.append(result := step.output(grids[-1]))
            if result.size > MAX_VALUES:
                raise step.refusal(f"{result.shape} is past the limit of {MAX_VALUES:,} values. Keep less.")
        return tuple(grids)

    @property
    def output_shape(self) -> tuple[int, ...]:
        grid = self.grids[-1]
        return (grid.channels,) if grid.vector else grid.shape

    @property
    def rulers(self) -> Rulers:
        """Where the output's rows and columns lie on the raw sample."""
        rulers = raw_rulers(self.named_spec)
        for step, grid in zip(self.steps, self.grids, strict=False):
            rulers = step.rulers(grid, *rulers)
        return rulers

    @property
    def scans(self) -> int:
        """How many of the sensor's readings make one window."""
        return self.grids[0].rows if "time" in (self.named_spec.axes or ()) else 1

    @property
    def buffers(self) -> list[Buffer]:
        """All that the C twin keeps in RAM, each named after its step."""
        counter = [Buffer("pushes", None, "int32")] if self.grids[0].rows > 1 else []
        return counter + [
            buffer._replace(name=f"{step.name}_{buffer.name}")
            for step, grid in zip(self.steps, self.grids, strict=False)
            for buffer in step.buffers(grid)
        ]

    @property
    def held_bytes(self) -> int:
        return sum(buffer.bytes for buffer in self.buffers)

    @property
    def flops(self) -> int:
        """Float operations a window, quantization included."""
        steps = sum(step.flops(grid) for step, grid in zip(self.steps, self.grids, strict=False))
        return steps + QUANTIZE_FLOPS * self.grids[-1].size

    @property
    def leading(self) -> int:
        """How many steps come before the first that needs statistics."""
        return next((index for index, step in enumerate(self.steps) if step.fitted), len(self.steps))

    def louder(self) -> Batch | None:
        """What a prepared sample gains from one unit more: of the logarithm, where a step takes one."""
        for index, step in enumerate(self.steps):
            if step.logarithmic:
                rise = step.louder(self.grids[index])
                return None if rise is None else self.run(rise, index + 1, [{}] * (self.leading - index - 1))
        return np.ones((1, *self.grids[self.leading].shape), np.float32)

    def refuse_too_many(self, samples: int) -> None:
        if (size := 4 * samples * self.grids[self.leading].size) > MAX_PREPARED_BYTES:
            raise UserError(
                f"The preprocessed samples would take {show_bytes(size)}, past the limit of "
                f"{MAX_PREPARED_BYTES // 1024**3} GB. Crop or resize them, or use fewer.",
                ("data", "preprocess"),
            )

    def prepare(self, x: NDArray[Any]) -> Batch:
        """Raw samples through the leading steps. No sample affects another, so any split may share this."""
        self.refuse_too_many(len(x))
        return self.run(arrange(self.named_spec, x), 0, [{}] * self.leading)

    def fit(self, prepared: Batch) -> "FittedPipeline":
        """Take statistics from prepared training samples."""
        statistics: list[Tables] = [{}] * self.leading
        for step in self.steps[self.leading :]:
            earlier = statistics[self.leading :]
            statistics.append(step.fit(self.run(prepared, self.leading, earlier)) if step.fitted else {})
        return FittedPipeline(self, tuple(statistics))

    def run(self, x: NDArray[Any], start: int, statistics: Sequence[Tables]) -> Batch:
        """Apply one step for each of `statistics`, from step `start` on."""
        if not statistics:
            return np.ascontiguousarray(x, np.float32)
        grids = self.grids[start : start + len(statistics) + 1]
        result = np.empty((len(x), *grids[-1].shape), np.float32)
        for rows in chunks(len(x), max(grid.size for grid in grids)):
            batch = x[rows].astype(np.float32, copy=False)
            for step, grid, tables in zip(self.steps[start:], grids, statistics, strict=False):
                batch = step.apply(batch, grid, tables)
            result[rows] = batch
        return result


@dataclass(frozen=True, eq=False)
class FittedPipeline:
    pipeline: Pipeline
    statistics: tuple[Tables, ...]  # of each step

    def finish(self, prepared: Batch) -> NDArray[np.float32]:
        """Prepared samples through the remaining steps: the network's input."""
        start = self.pipeline.leading
        finished = self.pipeline.run(prepared, start, self.statistics[start:])
        return finished.reshape(len(prepared), *self.pipeline.output_shape)

    def apply(self, x: NDArray[Any]) -> NDArray[np.float32]:
        return self.finish(self.pipeline.prepare(x))

    def units(self) -> NDArray[np.float32]:
        """The network's input for a prepared sample of zeros, and what `Pipeline.louder` adds to it."""
        zeros = np.zeros((1, *self.pipeline.grids[self.pipeline.leading].shape), np.float32)
        uncentred = tuple(tables and {**tables, "mean": 0 * tables["mean"]} for tables in self.statistics)
        rise = self.pipeline.louder()
        unit = FittedPipeline(self.pipeline, uncentred).finish(zeros if rise is None else rise)
        return np.concatenate([self.finish(zeros), unit])

    def to_json(self) -> dict[str, Any]:
        return {
            "sample": self.pipeline.spec.model_dump(mode="json"),
            "steps": [
                {
                    "name": step.name,
                    "settings": step.model_dump(mode="json", exclude_none=True),
                    "statistics": {name: table.tolist() for name, table in tables.items()},
                }
                for step, tables in zip(self.pipeline.steps, self.statistics, strict=True)
            ],
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "FittedPipeline":
        steps = tuple(STEPS[step["name"]].parse(step["settings"]) for step in saved["steps"])
        statistics = tuple(
            {name: np.array(values, np.float32) for name, values in step["statistics"].items()}
            for step in saved["steps"]
        )
        return cls(Pipeline(SampleSpec.parse(saved["sample"]), steps), statistics)
