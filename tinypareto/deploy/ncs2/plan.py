"""predictor.json: the arguments of predictor.py's steps and decoders, so that it derives nothing itself."""

from typing import Any

import numpy as np

from tinypareto.data.preprocess.crop import Crop
from tinypareto.data.preprocess.grid import Grid, axis_order
from tinypareto.data.preprocess.pipeline import FittedPipeline
from tinypareto.data.preprocess.range_doppler import RangeDoppler
from tinypareto.data.preprocess.range_time import RangeTime
from tinypareto.data.preprocess.resize import Resize
from tinypareto.data.preprocess.short_time import ShortTime
from tinypareto.data.preprocess.step import Step
from tinypareto.objectives.detection import decoder as boxes
from tinypareto.objectives.detection.anchors import anchor_table
from tinypareto.objectives.range_detection.decoder import DUPLICATE_IOU, RangeDecoder
from tinypareto.objectives.regression.decoder import ValueDecoder
from tinypareto.objectives.task import Decoder


def predictor_plan(task: str, fitted: FittedPipeline, decoder: Decoder) -> dict[str, Any]:
    pipeline = fitted.pipeline
    spec, raw = pipeline.named_spec, pipeline.grids[0]
    plane, others = axis_order(spec)
    pictured = [(spec.axes or ())[axis] for axis in plane] == ["height", "width"]
    stages = zip(pipeline.steps, pipeline.grids, fitted.statistics, strict=False)
    return {
        "task": task,
        "classes": decoder.classes,
        "shape": spec.shape,
        "complex": spec.complex,
        "axes": plane + others,
        "grid": raw.shape,
        "takes_images": pictured and raw.channels in (1, 3) and not raw.iq,
        "steps": [
            (step.name, _arguments(step, grid) | {name: table.tolist() for name, table in tables.items()})
            for step, grid, tables in stages
        ],
        "input": pipeline.output_shape,
        "decoding": _decoding(decoder),
    }


def _arguments(step: Step, grid: Grid) -> dict[str, Any]:
    result = step.output(grid)
    if isinstance(step, Crop):
        rows, columns = step.spans(grid)
        return {"top": rows.start, "bottom": rows.stop, "left": columns.start, "right": columns.stop}
    if isinstance(step, Resize):
        return {"rows": result.rows, "columns": result.columns}
    if isinstance(step, ShortTime):
        return _short_time(step, grid)
    if not isinstance(step, RangeDoppler | RangeTime):
        return {}
    radar: dict[str, Any] = {"iq": grid.iq, "clutter": step.clutter_removal}
    radar |= {"floor": step.relative_floor, "least": grid.least_power}
    if isinstance(step, RangeTime):
        return radar | {"scans": step.scans_per_column}
    kept = np.arange(grid.columns)[step.range_bins(grid)].tolist()
    return radar | {"kept": kept, "points": step.points(grid), "bins": result.columns}


def _short_time(step: ShortTime, grid: Grid) -> dict[str, Any]:
    bins, tables = step.bins(grid), step.tables(grid)
    return {
        "window": tables["window"].tolist(),
        "hop": step.hop_length(grid),
        "points": step.points(grid),
        "first": bins.start,
        "places": tables["places"].tolist() if "places" in tables else None,
        "bins": bins.stop - bins.start,
        "bands": step.band_count(grid),
        "floor": step.relative_floor,
        "least": grid.least_power,
        "silence": step.silence(grid),
        "depth": step.depth if step.normalize else None,
        "steps": step.held_steps,
        "dct": tables["dct"].tolist() if "dct" in tables else [],
    }


def _decoding(decoder: Decoder) -> dict[str, Any]:
    if isinstance(decoder, ValueDecoder):
        return decoder.model_dump(include={"offset", "scale", "bounds"})
    if isinstance(decoder, RangeDecoder):
        return decoder.model_dump(include={"start", "length", "threshold"}) | {"suppression": DUPLICATE_IOU}
    if not isinstance(decoder, boxes.BoxDecoder):
        return {}
    return decoder.model_dump(exclude={"classes", "levels"}) | {
        "threshold": max(decoder.threshold, boxes.LEAST_SCORE),
        "candidates": boxes.CANDIDATES * decoder.most_boxes,
        "output_range": decoder.output_range,
        "prior_logit": boxes.PRIOR_LOGIT,
        "centre_gain": boxes.CENTRE_GAIN,
        "size_gain": boxes.SIZE_GAIN,
        "anchors": anchor_table(decoder.levels).tolist(),
    }
