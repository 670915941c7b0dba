"""An embedder's view: the hardest cameras and crops. A run keeps no embeddings, so it rests on outcomes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tinypareto.objectives.task import Array, Scores
from tinypareto.reports.tasks.view import Answers, TaskView, worst_samples

SHOWN_CAMERAS = 12


class Camera(NamedTuple):
    number: int  # from 1, in the order of the cameras' names
    example: str  # the name of one of its crops
    queries: int
    scores: Scores


def by_camera(view: Answers) -> list[Camera]:
    """The worst first. Empty where each crop counts as a camera of its own."""
    rows, outcomes, decoder = view.samples["validation"], view.outcomes["validation"], view.model.decoder()
    cameras, found = view.labels("validation")[:, 1], []
    for camera in np.flatnonzero(np.bincount(view.samples["y"][:, 1]) > 1).tolist():
        if (asked := (cameras == camera) & (outcomes[:, 0] > 0)).any():
            example = str(view.samples["names"][rows[asked][0]])
            found.append(
                Camera(camera + 1, example, len(set(rows[asked])), decoder.summarize(outcomes[asked]))
            )
    return sorted(found, key=lambda camera: camera.scores["map"])


def _details(view: Answers, _front: Sequence[Answers]) -> dict[str, Any]:
    asked, precision, _ = view.outcomes["validation"].T
    cameras = by_camera(view)
    return {
        "cameras": cameras[:SHOWN_CAMERAS],
        "more_cameras": len(cameras[SHOWN_CAMERAS:]),
        "crops": [(name, precision[row]) for row, name in worst_samples(view, asked - precision)],
    }


def _caption(_label: Array, _classes: Sequence[str]) -> str:
    return "crop"


VIEW = TaskView(
    "a random ranking",
    "Samples",
    _caption,
    _details,
    beside=("map", "rank_1"),
    group=("person", "people"),
    scored=lambda outcomes, _: bool(outcomes[:, 0].any()),
)
