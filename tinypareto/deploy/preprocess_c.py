"""A fitted preprocessing pipeline as C that is fed one scan, row or sample at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess.grid import arrange, name_axes, raw_grid, row_axes
from tinypareto.data.preprocess.pipeline import FittedPipeline
from tinypareto.deploy.literals import c_templates


def generate_preprocess(fitted: FittedPipeline, scale: float, zero_point: int) -> dict[str, str]:
    """`preprocess.h` and `preprocess.c`, for a network whose input has this quantization."""
    pipeline = fitted.pipeline
    names = [step.name for step in pipeline.steps] + ["quantize"]
    stages = [
        {"step": step, "grid": grid, "result": result, "statistics": statistics, "next": following}
        for step, grid, result, statistics, following in zip(
            pipeline.steps, pipeline.grids[:-1], pipeline.grids[1:], fitted.statistics, names[1:], strict=True
        )
    ]
    push_axes = [f"[{name}: {length}]" for name, length in row_axes(pipeline.named_spec)]
    environment = c_templates("preprocess")
    environment.filters.update(c_type=_c_type)
    return {
        name: environment.get_template(f"{name}.j2").render(
            pipeline=pipeline,
            names=names,
            stages=stages,
            push_axes=push_axes,
            scale=scale,
            zero_point=zero_point,
        )
        for name in ("preprocess.h", "preprocess.c")
    }


def push_order(spec: SampleSpec, raw_sample: NDArray[Any]) -> NDArray[Any]:
    """One raw sample as `preprocess_push` takes it: a row a push."""
    spec = name_axes(spec, expects_iq=False, expects_time=False)
    grid = raw_grid(spec)
    return np.ascontiguousarray(arrange(spec, raw_sample[None]).reshape(grid.rows, -1), grid.dtype)


def _c_type(dtype: str) -> str:
    return "float" if dtype == "float32" else f"{dtype}_t"
