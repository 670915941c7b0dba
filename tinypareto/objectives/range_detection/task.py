"""Range detection: each segment of the range axis says whether it holds a person, and where."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field

from tinypareto.data.dataset import Dataset
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.errors import UserError
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Conv, Dense
from tinypareto.objectives.criterion import Criterion
from tinypareto.objectives.range_detection.decoder import RangeDecoder
from tinypareto.objectives.range_detection.segments import encode_segments
from tinypareto.objectives.task import Array, Task

MARGIN = 0.25  # by which outputs may pass the training labels before int8 clips them


class RangeDetection(Task):
    name = "range_detection"
    metrics = ("mean_iou", "average_precision")
    labels = "spans"
    decoder_kind = RangeDecoder

    segments: int = Field(7, ge=1, le=128)
    output: Literal["convolution", "dense"] = "convolution"
    loss: Literal["yolo", "squared_error"] = "yolo"
    lambda_coord: float = Field(5, gt=0)
    lambda_obj: float = Field(1, gt=0)
    lambda_noobj: float = Field(0.5, gt=0)
    threshold: float = Field(0.5, gt=0, lt=1)

    @classmethod
    def idle_settings(cls, given: dict[str, Any]) -> tuple[str, ...]:
        return ("lambda_coord", "lambda_obj", "lambda_noobj") if given.get("loss") == "squared_error" else ()

    def network(self, body: Architecture, classes: Sequence[str], pipeline: Pipeline) -> Architecture:
        (axis,) = self.located_axes(pipeline)
        if self.output == "dense" or len(body.output_shape) == 1:
            if self.segments > pipeline.output_shape[axis]:
                raise UserError(
                    f"{self.segments} segments are more than the input's {pipeline.output_shape[axis]} range "
                    "cells. Use fewer.",
                    ("task", "segments"),
                )
            return body.then(Dense(3 * self.segments))
        body = body.without_global_pool()
        # One filter for all segments, which sees its own and both neighbours.
        cells, across = max(1, round(body.output_shape[axis] / self.segments)), body.output_shape[1 - axis]
        overhang = (
            -body.output_shape[axis] % cells
        )  # an odd one would pad unevenly, which the ESP32-S3 cannot
        kernel, stride = ((3 * cells + overhang % 2, across), (cells, across))
        if axis:
            kernel, stride = kernel[::-1], stride[::-1]
        return body.then(Conv(3, kernel, stride, activation="none"))

    def located_axes(self, pipeline: Pipeline) -> tuple[int, ...]:
        names = [ruler and ruler.axis for ruler in pipeline.rulers]
        for name in ("range", "height"):
            if name in names:
                return (names.index(name),)
        raise UserError(
            "range detection needs samples with a range axis. Name it, as in 'axes: [sample, range, time]'.",
            ("data", "axes"),
        )

    def decoder(
        self, dataset: Dataset, rows: Array, pipeline: Pipeline, network: Architecture
    ) -> RangeDecoder:
        (axis,) = self.located_axes(pipeline)
        ruler, last = pipeline.rulers[axis], network.nodes[-1]
        assert ruler is not None and dataset.bin_length is not None
        if isinstance(last.layer, Dense):
            count, first, cells = self.segments, 0, network.input_shape[axis] // self.segments
        else:
            count, cells = last.shape[axis], network.stride(network.last)[axis]
            overhang = (
                count * cells // network.stride(last.inputs[0])[axis] - network.source_shape(last)[axis]
            )
            first = -(overhang // 2) * network.stride(last.inputs[0])[axis]
        start, length = ruler.start + first * ruler.step, cells * ruler.step
        targets = encode_segments(dataset.y[rows], count, start, length)
        return RangeDecoder(
            classes=(),
            segments=count,
            start=start,
            length=length,
            threshold=self.threshold,
            span=(targets.min() - MARGIN, max(targets.max(), 1) + MARGIN),
            bin_length=dataset.bin_length,
            first_bin=dataset.first_bin,
        )

    def encode(self, y: Array, decoder: RangeDecoder) -> tuple[Array, Array]:
        targets = encode_segments(y, decoder.segments, decoder.start, decoder.length)
        return targets, np.ones(len(y), np.float32)

    def criterion(self, decoder: RangeDecoder, network: Architecture) -> Criterion:
        from tinypareto.objectives.range_detection.loss import squared_error, yolo_loss

        if self.loss == "squared_error":
            return Criterion(squared_error)
        lambdas = (("coord", self.lambda_coord), ("obj", self.lambda_obj), ("noobj", self.lambda_noobj))
        return Criterion(yolo_loss, lambdas)
