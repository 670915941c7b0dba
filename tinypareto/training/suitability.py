"""Which augmentations suit an input, and along which of its axes they work."""

from collections.abc import Collection
from typing import NamedTuple

from tinypareto.data.dataset import LabelKind
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.data.preprocess.zscore import ZScore
from tinypareto.errors import UserError
from tinypareto.training.recipe import Recipe


class Axes(NamedTuple):
    """Of the network's input: 0 for the rows, 1 for the columns, None where it has no such axis."""

    time: int | None = None
    frequency: int | None = None

    @classmethod
    def of(cls, pipeline: Pipeline) -> "Axes":
        # An axis that is longer than one cell and is none of the raw sample's came from an FFT.
        sides = zip(pipeline.rulers, pipeline.grids[-1].shape, strict=False)
        names = [None if side == 1 else ruler.axis if ruler else "frequency" for ruler, side in sides]
        return cls(
            *(
                next((axis for axis, name in enumerate(names) if name in wanted), None)
                for wanted in (("time",), ("frequency", "doppler"))
            )
        )


def refuse_unsuitable(
    recipe: Recipe, pipeline: Pipeline, labels: LabelKind, located: Collection[int]
) -> None:
    """`located` has the axes along which the labels say where something is."""
    if not recipe.augment:
        return
    grid, axes = pipeline.grids[-1], Axes.of(pipeline)
    logarithms = any(step.logarithmic for step in pipeline.steps)
    mixed = logarithms or pipeline.grids[0].iq
    pictured = grid.columns > 1 and axes.time is None
    by_feature = not grid.vector and any(
        isinstance(step, ZScore) and step.per == "feature" for step in pipeline.steps
    )
    no_time = "needs an axis of time, and the network's input has none. Name it in 'axes', or remove it"
    no_image = f"needs an image or a map, not an input of {pipeline.output_shape}. Use 'scale'"
    faults = [
        ("rotate", mixed, "turns 3-D vectors, which spectra and I/Q pairs are not. Remove it"),
        (
            "rotate",
            grid.channels % 3 != 0,
            f"needs channels in triples of x, y and z, not {grid.channels}. Check 'axes', or remove it",
        ),
        ("rotate", pictured, "turns the 3-D vectors of a motion sensor, not pictures. Use 'flip' or 'shift'"),
        ("rotate", by_feature, "cannot follow 'zscore: {per: feature}'. Use 'per: channel'"),
        ("scale", logarithms, "multiplies values, and these are logarithms. Use 'gain'"),
        ("gain", not logarithms, "needs a step that takes logarithms, such as 'log_mel'. Use 'scale'"),
        ("gain", logarithms and pipeline.louder() is None, "is undone by 'normalize'. Remove one of them"),
        ("stretch", axes.time is None, no_time),
        (
            "stretch",
            labels == "boxes" or axes.time in located,
            "would move what the labels locate. Remove it",
        ),
        ("mask_time", axes.time is None, no_time),
        ("mask_frequency", axes.frequency is None, "needs an axis of frequency. Add 'log_mel', or remove it"),
        ("brightness", grid.columns == 1, no_image),
        ("contrast", grid.columns == 1, no_image),
        ("mixup", labels not in ("classes", "values"), f"cannot blend {labels}. Remove it"),
    ]
    for name, faulty, cause in faults:
        if faulty and name in recipe.augment:
            raise UserError(f"'{name}' {cause}.", ("training", "augment"))
