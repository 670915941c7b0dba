"""Preprocessed samples as small pictures that sit inside the page."""

from base64 import b64encode
from io import BytesIO
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw

from tinypareto.objectives.task import Array
from tinypareto.reports.tasks import TASK_VIEWS
from tinypareto.store.folder import Run

MAX_SIDE = 256  # pixels
TRACE_SIZE = (256, 160)
MAX_TRACES = 6


class Preview(NamedTuple):
    source: str  # a data URL
    name: str
    label: str


def previews(run: Run) -> list[Preview]:
    stored, samples, caption = run.previews(), run.samples(), TASK_VIEWS[run.record.task].caption
    return [
        Preview(
            _data_url(_picture(x)),
            str(samples["names"][row]),
            caption(samples["y"][row], run.record.data.classes),
        )
        for x, row in zip(stored["x"], stored["rows"], strict=True)
    ]


def _picture(x: Array) -> Image.Image:
    """`x` is rows x columns x channels. Each sample is stretched to its own range."""
    x = (x - x.min()) / (np.ptp(x) or 1)
    rows, columns, channels = x.shape
    if rows == 1 or columns == 1:
        return _traces(x.reshape(-1, channels if rows * columns > 1 else 1))
    pixels = x if channels == 3 else colormaps["viridis"](x.mean(axis=2))[..., :3]
    picture = Image.fromarray((pixels * 255).astype(np.uint8))
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    return picture


def _traces(signals: Array) -> Image.Image:
    (width, height), picture = TRACE_SIZE, Image.new("RGBA", TRACE_SIZE)
    across = np.linspace(0, width - 1, len(signals))
    for index, signal in enumerate(signals.T[:MAX_TRACES]):
        line = np.column_stack([across, 4 + (1 - signal) * (height - 8)]).ravel().tolist()
        ImageDraw.Draw(picture).line(line, tuple(map(int, colormaps["tab10"](index, bytes=True))), width=2)
    return picture


def _data_url(picture: Image.Image) -> str:
    picture.save(content := BytesIO(), "PNG")
    return f"data:image/png;base64,{b64encode(content.getvalue()).decode()}"
