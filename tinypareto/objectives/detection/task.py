"""Detection: each anchor says what it holds, and where exactly."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from tinypareto.data.dataset import Dataset
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.errors import UserError
from tinypareto.network.architecture import Architecture
from tinypareto.objectives.criterion import Criterion
from tinypareto.objectives.detection import heads
from tinypareto.objectives.detection.anchors import levels_for
from tinypareto.objectives.detection.decoder import BoxDecoder
from tinypareto.objectives.task import Array, Task


class Detection(Task):
    name = "detection"
    metrics = ("map", "map_50_95")
    labels = "boxes"
    decoder_kind = BoxDecoder

    head: Literal["heatmap", "ssd", "ssdlite"] = "heatmap"
    levels: int = Field(6, ge=1, le=6)
    anchors: int = Field(3, ge=1, le=16)
    localisation_weight: float = Field(1, gt=0)
    threshold: float = Field(0.4, gt=0, lt=1)
    suppression: float = Field(0.4, gt=0, le=1)
    most_boxes: int = Field(50, ge=1, le=1000)

    @classmethod
    def idle_settings(cls, given: dict[str, Any]) -> tuple[str, ...]:
        return ("levels", "anchors") if given.get("head", "heatmap") == "heatmap" else ()

    def network(self, body: Architecture, classes: Sequence[str], pipeline: Pipeline) -> Architecture:
        body, outputs = body.without_global_pool(), 4 + len(classes)
        heads.require_maps(body)
        if [ruler and ruler.axis for ruler in pipeline.rulers] != ["height", "width"]:
            raise UserError("detection needs samples with the axes 'height' and 'width'.", ("data", "axes"))
        if not body.has_weights:
            return heads.with_sliding_filter(body, outputs)
        if self.head == "heatmap":
            return heads.with_heat_map(body, outputs)
        return heads.with_ssd(body, self.anchors * outputs, self.levels, lite=self.head == "ssdlite")

    def decoder(self, dataset: Dataset, rows: Array, pipeline: Pipeline, network: Architecture) -> BoxDecoder:
        vertical, horizontal = pipeline.rulers
        assert vertical and horizontal
        boxes, pixel = dataset.y[rows], (horizontal.step, vertical.step)
        sizes = (boxes[..., 2:4] - boxes[..., :2])[np.isfinite(boxes[..., 0])] / pixel
        count = network.nodes[network.output_nodes[0]].shape[-1] // (4 + len(dataset.classes))
        return BoxDecoder(
            classes=dataset.classes,
            levels=levels_for(network, network.output_nodes, count, np.maximum(sizes, 1)),
            origin=(horizontal.start, vertical.start),
            pixel=pixel,
            extent=network.input_shape[1::-1],
            threshold=self.threshold,
            suppression=self.suppression,
            most_boxes=self.most_boxes,
        )

    def encode(self, y: Array, decoder: BoxDecoder) -> tuple[Array, Array]:
        """The boxes in the input's pixels. One whose centre is out of view is left out."""
        corners = (y[..., :4].reshape(len(y), -1, 2, 2) - decoder.origin) / decoder.pixel
        centres = corners.mean(axis=2)
        seen = ((centres >= 0) & (centres <= decoder.extent)).all(axis=-1, keepdims=True)
        boxes = np.dstack([corners.clip(0, decoder.extent).reshape(len(y), -1, 4), y[..., 4]])
        return np.where(seen, boxes, [0, 0, 0, 0, -1]).astype(np.float32), np.ones(len(y), np.float32)

    def criterion(self, decoder: BoxDecoder, network: Architecture) -> Criterion:
        from tinypareto.objectives.detection.loss import heatmap_loss, ssd_loss

        settings = (("levels", decoder.levels), ("alpha", self.localisation_weight))
        return Criterion(heatmap_loss if self.head == "heatmap" else ssd_loss, settings, boxes=True)
