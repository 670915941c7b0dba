"""The boxes of each image, in its own pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from tinypareto.deploy.predictions.base import Figure, Outputs, Predictions, Row, tally
from tinypareto.objectives.detection import decoder as detection
from tinypareto.objectives.detection.decoder import BoxDecoder
from tinypareto.objectives.task import Array

_TRIED, _PROBE_ANCHORS = 32, 8
_EDGES = ("left", "top", "right", "bottom")
_FIELDS = ("class", "score", *_EDGES)


class Box(NamedTuple):
    label: str
    score: float
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True, eq=False)
class BoxPredictions(Predictions):
    classes: tuple[str, ...]
    threshold: float
    boxes: list[list[Box]]  # of each image, the likeliest first

    least_threshold = detection.LEAST_SCORE

    @classmethod
    def of(cls, decoder: BoxDecoder, outputs: Outputs) -> Self:
        found = decoder.decode(outputs.values)
        if outputs.stretch is not None:
            found[..., 1:5] *= np.tile(outputs.stretch, 2)[:, None]
        boxes = [
            [Box(decoder.classes[int(index)], *figures) for *figures, index in rows[kept].tolist()]
            for rows, kept in zip(found, decoder.reported(found), strict=True)
        ]
        return cls(outputs.names, outputs.simulated, decoder.classes, decoder.threshold, boxes)

    def to_json(self) -> dict[str, Any]:
        predictions = [
            {"sample": name, "boxes": [dict(zip(_FIELDS, box, strict=True)) for box in boxes]}
            for name, boxes in self._images()
        ]
        about = {"classes": self.classes, "threshold": self.threshold, "simulated": self.simulated}
        return about | {"predictions": predictions}

    def table(self) -> Iterator[Sequence[Any]]:
        """A row a box, and one for an image with none."""
        yield ["sample", "boxes", *_FIELDS]
        for name, boxes in self._images():
            yield from ([name, len(boxes), *box] for box in boxes)
            if not boxes:
                yield [name, 0, *[None] * len(_FIELDS)]

    def shown(self) -> Iterator[list[Row]]:
        for name, boxes in self._images():
            rows = [
                {"class": box.label, "score": Figure(f"{box.score:.2f}")}
                | {edge: Figure(f"{getattr(box, edge):.1f}") for edge in _EDGES}
                for box in boxes
            ] or [{"class": "no box"}]
            yield [{"sample": name} | rows[0], *rows[1:]]

    def summary(self) -> str:
        found = tally([box.label for boxes in self.boxes for box in boxes], self.classes) or "nothing"
        empty = sum(not boxes for boxes in self.boxes)
        return f"{found} at a score of {self.threshold:g} or more; images with no box: {empty:,}"

    @classmethod
    def probes(cls, decoder: BoxDecoder, levels: Array) -> Array:
        """A few random anchors at each end, and no box between. Of several tries, the most suppressed."""
        tried = np.random.default_rng(0).integers(len(levels), size=(_TRIED, decoder.size))
        logits = tried.reshape(_TRIED, -1, 4 + len(decoder.classes))[..., 4:]
        logits[:, _PROBE_ANCHORS:-_PROBE_ANCHORS] = logits[..., 1:-1] = 0
        passed = (logits >= _least_reported(decoder, levels)).sum(axis=(1, 2))
        reported = decoder.reported(decoder.decode(levels[tried])).sum(axis=1)
        return tried[[np.argmax(passed - reported)]]

    @classmethod
    def constants(cls, decoder: BoxDecoder, levels: Array) -> dict[str, Any]:
        """The threshold is an int8 level, so that no rounding on the device can move it."""
        highest = min(int(np.searchsorted(levels, detection.OUTPUT_RANGE[1])), len(levels) - 1)
        return {"rules": detection, "least": _least_reported(decoder, levels) - 128, "highest": highest - 128}

    def _images(self) -> Iterator[tuple[str, list[Box]]]:
        return zip(self.names.tolist(), self.boxes, strict=True)


def _least_reported(decoder: BoxDecoder, levels: Array) -> int:
    """An index into `levels`, or their number if none is high enough."""
    scores = expit(levels.clip(*detection.OUTPUT_RANGE) + np.float32(detection.PRIOR_LOGIT))
    return int(np.sum(scores < np.float32(max(decoder.threshold, detection.LEAST_SCORE))))
