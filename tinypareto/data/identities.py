"""People as labels: who is in a crop, and which camera saw them."""

import numpy as np
from numpy.typing import NDArray

from tinypareto.data.readers.source import Source

NO_CAMERAS = (
    "Nobody is known to be seen by two cameras, so each crop counts as a camera of its own. Scores will be "
    "far above those across real cameras."
)
SOME_CAMERAS = (
    "Some crops name no camera, so each of them counts as one of its own. That flatters the scores."
)


def identity_targets(source: Source) -> NDArray[np.int64]:
    """(crops, 2): the index of the person and of the camera."""
    assert source.labels is not None
    known = _known_cameras(source)
    camera = np.unique(known, return_inverse=True)[1]
    camera[known == ""] = camera.max() + 1 + np.arange((known == "").sum())
    indices = [np.unique(column, return_inverse=True)[1] for column in (source.labels, camera)]
    return np.column_stack(indices).astype(np.int64)


def camera_warnings(source: Source) -> tuple[str, ...]:
    unknown = _known_cameras(source) == ""
    return (NO_CAMERAS,) if unknown.all() else (SOME_CAMERAS,) if unknown.any() else ()


def _known_cameras(source: Source) -> NDArray[np.str_]:
    """Cameras that leave no match across them are as good as none."""
    assert source.labels is not None and source.cameras is not None
    sightings = set(zip(source.labels.tolist(), source.cameras.tolist(), strict=True))
    return source.cameras if len(sightings) > len(np.unique(source.labels)) else np.full(len(source.x), "")
