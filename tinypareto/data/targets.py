"""Labels that are no classes: a number a sample, or people's places along the range axis.

Each also gives strata, by which the splits are balanced.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinypareto.errors import UserError

MAX_COUNT = 100  # larger whole numbers are measurements, whose exact value nobody expects
BANDS = 5  # of equally many samples, for values that are no counts
MAX_PEOPLE = 64
KEY = ("data", "y")

Floats = NDArray[np.float64]
Strata = tuple[NDArray[np.int64], tuple[str, ...]]  # each sample's, and their names


def numbers(labels: NDArray[np.str_]) -> Floats:
    try:
        values = labels.astype(float)
    except ValueError as error:
        raise UserError(f"Regression needs numbers as labels, but {error}.", KEY) from None
    if not (abs(values) <= np.finfo(np.float32).max).all():
        raise UserError("A label is NaN or infinite. Fill or remove such samples.", KEY)
    return values


def count_classes(y: Floats, selection: Mapping[str, str] | None) -> dict[int, str]:
    """The class of each count, in rising order. Empty if the values are no counts."""
    if (y != y.round()).any() or y.min() < 0 or y.max() > MAX_COUNT:
        if selection:
            raise UserError(
                f"'classes' needs counts, which are whole numbers from 0 to {MAX_COUNT}. Remove it.",
                ("data", "classes"),
            )
        return {}
    if selection:
        return dict(sorted((int(float(label)), name) for label, name in selection.items()))
    return {count: str(count) for count in range(int(y.min()), int(y.max()) + 1)}


def bands(y: Floats) -> Strata:
    edges = np.unique(np.quantile(y, np.arange(BANDS) / BANDS, method="higher"))
    strata = np.searchsorted(edges, y, side="right") - 1
    return strata, tuple(f"{low:.4g} to {y[strata == index].max():.4g}" for index, low in enumerate(edges))


def read_spans(values: NDArray[Any], count: int, source: str) -> Floats:
    """(samples, people, 2): near and far edges. NaN, a negative pair or a pair of zeros is nobody."""
    spans = values[:, None] if values.ndim == 2 else values
    if values.dtype.kind not in "iuf" or spans.ndim != 3 or spans.shape[::2] != (count, 2) or not spans.size:
        raise UserError(
            f"{source} holds {values.dtype} values in the shape {values.shape}. Range detection needs each "
            f"person's near and far range bin, in the shape ({count}, people, 2), with NaN for nobody.",
            KEY,
        )
    if spans.shape[1] > MAX_PEOPLE:
        raise UserError(
            f"{source} has {spans.shape[1]} people a sample, past the limit of {MAX_PEOPLE}.", KEY
        )
    spans = spans.astype(float)
    absent = np.isnan(spans).all(axis=-1) | (spans <= 0).all(axis=-1)
    sound = np.isfinite(spans).all(axis=-1) & (spans[..., 1] > spans[..., 0])
    if (bad := np.argwhere(~absent & ~sound)).size:
        near, far = spans[*bad[0]]
        raise UserError(
            f"{source} has a person from {near:g} to {far:g} in sample {bad[0, 0]}. Give the near edge and "
            "then a larger far edge, or NaN twice for nobody.",
            KEY,
        )
    return np.where(absent[..., None], np.nan, spans)


def refuse_stray_spans(spans: Floats, bins: int) -> None:
    """Labels in metres, in shares or along the wrong axis would train without complaint."""
    people = spans[np.isfinite(spans[..., 0])]
    if not len(people):
        raise UserError("No sample has a person. Range detection needs some.", KEY)
    if (centre := people.mean(axis=1).max()) > bins:
        raise UserError(
            f"A person is at range bin {centre:g}, but the samples have {bins}. Check the labels and 'axes'.",
            KEY,
        )
    if (height := np.median(people[:, 1] - people[:, 0])) < 1:
        raise UserError(
            f"The usual person is {height:.2g} range bins deep, which is less than one. Give the edges in "
            "range bins, not in metres or shares.",
            KEY,
        )


def people_in(spans: Floats) -> NDArray[np.str_]:
    return np.isfinite(spans[..., 0]).sum(axis=1).astype(str)
