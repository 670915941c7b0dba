"""Run a tinypareto bundle on a Neural Compute Stick 2 or a CPU. Needs OpenVINO, NumPy and OpenCV.

    predictor = Predictor("my_bundle", "MYRIAD")
    predictor.image(cv2.imread("street.jpg"))  # an image of any size
    predictor.sample(recording)                # a raw sample, shaped as in the training data

As a program: python predictor.py [--device CPU] FILE...

This file is the same in every bundle, and runs on Python 3.7 and later. The model's part is predictor.json.
"""

from __future__ import annotations

import argparse
import importlib
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

# Strict float32: the CPU plugin would otherwise choose bfloat16 where the processor has it.
_CPU = {"INFERENCE_PRECISION_HINT": "f32"}


def import_openvino() -> Any:
    """Importing OpenVINO reports to Google Analytics, unless its telemetry package cannot be imported."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    openvino = importlib.import_module("openvino")
    return openvino if hasattr(openvino, "Core") else importlib.import_module("openvino.runtime")


class Network:
    """The IR alone: from one preprocessed sample, channels last, to the outputs."""

    def __init__(self, xml: bytes, weights: bytes, core: Any, device: str, **config: str) -> None:
        config = {**_CPU, **config} if device == "CPU" else config
        compiled = core.compile_model(core.read_model(xml, weights), device, config)
        self._request = compiled.create_infer_request()

    def __call__(self, x: Any) -> Any:
        self._request.get_input_tensor().data[0] = np.moveaxis(x, -1, 0)
        self._request.infer()
        return self._request.get_output_tensor().data[0].astype(np.float32)


class Predictor:
    """What a prediction is depends on `task`; the bundle's README.md says."""

    _core: Any = None  # networks can share a stick only through one core

    def __init__(self, folder: str | Path = Path(__file__).parent, device: str = "MYRIAD") -> None:
        folder = Path(folder)
        self._plan = json.loads((folder / "predictor.json").read_bytes())
        self.task: str = self._plan["task"]
        self.classes: list[str] = self._plan["classes"]
        self._steps = [(_STEPS[name], _arrays(settings)) for name, settings in self._plan["steps"]]
        self._decoding = _arrays(self._plan["decoding"])
        Predictor._core = core = Predictor._core or import_openvino().Core()
        xml, weights = (folder / "model.xml").read_bytes(), (folder / "model.bin").read_bytes()
        self._network = Network(xml, weights, core, device)

    def image(self, image: Any) -> Any:
        """For an image of any size as OpenCV gives it: BGR, or grey. Boxes are in its own pixels."""
        import cv2

        if not self._plan["takes_images"]:
            raise ValueError(f"This model takes samples of {self._plan['shape']}, which are no images.")
        if image is None or not image.size:
            raise ValueError("The image is empty, or could not be read.")
        rows, columns, channels = self._plan["grid"]
        if image.shape[2:] not in ((), (1,)):
            image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB if channels == 3 else cv2.COLOR_BGR2GRAY)
        x = _fit(image.reshape(*image.shape[:2], -1).astype(np.float32), rows, columns)
        found = self._predict(np.broadcast_to(x, (rows, columns, channels)))
        if self.task == "detection":
            found[:, 1:5] *= np.tile([image.shape[1] / columns, image.shape[0] / rows], 2)
        return found

    def sample(self, sample: Any) -> Any:
        """For a raw sample with the shape, axes and unit of the training data. Colour is RGB."""
        x, pairs = np.asarray(sample), self._plan["complex"]
        if list(x.shape) != self._plan["shape"] or np.iscomplexobj(x) != pairs:
            kind = "complex" if pairs else "real"
            raise ValueError(f"This model takes {kind} {self._plan['shape']}, not {x.dtype} {list(x.shape)}.")
        x = x.transpose(self._plan["axes"])
        x = np.stack([x.real, x.imag], axis=-1) if pairs else x
        return self._predict(x.reshape(self._plan["grid"]).astype(np.float32))

    def _predict(self, x: Any) -> Any:
        for step, settings in self._steps:
            x = step(x, **settings)
        return _DECODERS[self.task](self._network(x.reshape(self._plan["input"])).ravel(), **self._decoding)


def _arrays(settings: dict[str, Any]) -> dict[str, Any]:
    return {k: np.array(v, np.float32) if isinstance(v, list) else v for k, v in settings.items()}


# Preprocessing. Each step takes and gives (rows, columns, channels).


def _fit(x: Any, rows: int, columns: int) -> Any:
    """As image files were brought to one size for training: a triangle filter that widens to shrink."""
    for axis, new in enumerate((rows, columns)):
        if x.shape[axis] != new:
            ratio = x.shape[axis] / new
            reach, centres = max(ratio, 1), (np.arange(new)[:, None] + 0.5) * ratio - 0.5
            taps = np.floor(centres - reach).astype(int) + 1 + np.arange(int(np.ceil(2 * reach)))
            weights = (1 - abs(taps - centres) / reach).clip(0) * (taps >= 0) * (taps < x.shape[axis])
            weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
            near = x.swapaxes(0, axis).take(taps, axis=0, mode="clip")
            x = np.einsum("nt,ntwc->nwc", weights, near).swapaxes(0, axis)
    return x


def _crop(x: Any, top: int, bottom: int, left: int, right: int) -> Any:
    return x[top:bottom, left:right]


def _resize(x: Any, rows: int, columns: int) -> Any:
    """An axis at a time: OpenCV takes no mean of areas where one side grows and the other shrinks."""
    import cv2

    for new in (rows, columns):
        lines = x.reshape(len(x), -1)
        lines = cv2.resize(lines, (lines.shape[1], new), interpolation=cv2.INTER_AREA)
        x = lines.reshape(new, *x.shape[1:]).swapaxes(0, 1)
    return x


def _magnitude(x: Any) -> Any:
    return np.hypot(x[..., 0::2], x[..., 1::2])


def _zscore(x: Any, mean: Any, gain: Any) -> Any:
    return ((x.reshape(-1, len(mean)) - mean) * gain).reshape(x.shape)


def _range_doppler(
    x: Any, kept: Any, points: int, bins: int, iq: bool, clutter: bool, floor: float, least: float
) -> Any:
    x = x[:, kept.astype(int)].astype(np.float64)
    x = x[..., 0::2] + 1j * x[..., 1::2] if iq else x
    energy = (abs(x - x[0]) ** 2).sum(axis=0).mean()
    windowed = (x - clutter * x.mean(axis=0)) * np.hanning(len(x))[:, None, None]
    spectrum = np.fft.fft(windowed, points, axis=0)[np.arange(bins) - bins // 2]
    return 0.5 * np.log(abs(spectrum) ** 2 + floor * energy + least).swapaxes(0, 1)


def _range_time(x: Any, scans: int, iq: bool, clutter: bool, floor: float, least: float) -> Any:
    x = x[: len(x) - len(x) % scans].astype(np.float64)
    power = x**2
    if clutter:
        earlier = np.arange(1, len(x))[:, None, None]
        power[1:] = (x[1:] - np.cumsum(x[:-1], axis=0) / earlier) ** 2 * earlier / (earlier + 1)
        power[0] = power[1]
    power = power.reshape(-1, scans, *x.shape[1:]).mean(axis=1)
    power = power[..., 0::2] + power[..., 1::2] if iq else power
    return 0.5 * np.log(power + floor * power.mean(axis=(1, 2), keepdims=True) + least).swapaxes(0, 1)


def _short_time(x: Any, window: Any, hop: int, bands: int, places: Any, dct: Any, **given: Any) -> Any:
    starts = np.arange(0, len(x) - len(window) + 1, hop)
    frames = x[starts[:, None] + np.arange(len(window)), 0].swapaxes(1, 2).astype(np.float64) * window
    power = abs(np.fft.rfft(frames, given["points"])[..., given["first"] :][..., : given["bins"]]) ** 2
    if places is None:
        power = power[..., : given["bins"] // bands * bands].reshape(*power.shape[:2], bands, -1).sum(axis=-1)
    else:
        power = power @ (1 - abs(places[:, None] - np.arange(1, bands + 1))).clip(0)
    energy = (frames**2).sum(axis=-1, keepdims=True)
    power += np.where(energy > 0, given["floor"] * energy + given["least"], given["silence"])
    levels = 0.5 * np.log(power)
    if given["depth"]:
        levels = np.rint(levels * given["steps"]) / given["steps"]
        levels = np.maximum(levels - levels.max(), -given["depth"])
    return (levels @ dct.reshape(-1, bands).T if len(dct) else levels).swapaxes(1, 2)


# Decoding. Each decoder takes the network's outputs as one row.


def _value(outputs: Any, offset: float, scale: float, bounds: Any) -> float:
    value = offset + scale * float(outputs[0])
    return value if bounds is None else float(np.clip(value, *bounds))


def _unit_vector(outputs: Any) -> Any:
    return outputs / max(float(np.linalg.norm(outputs)), 1e-12)


def _spans(outputs: Any, start: float, length: float, threshold: float, suppression: float) -> Any:
    presence, centre, height = outputs.reshape(-1, 3).T
    middle, half = start + (np.arange(len(centre)) + centre) * length, np.maximum(height * length, 1) / 2
    found = np.column_stack([presence.clip(0, 1), middle - half, middle + half]).astype(np.float32)
    found = found[np.argsort(-presence, kind="stable")]
    found = found[found[:, 0] >= np.float32(threshold)]
    return found[_survivors(found[:, 1:], np.zeros(len(found)), suppression)]


def _boxes(outputs: Any, anchors: Any, **given: Any) -> Any:
    rows = outputs.reshape(len(anchors), -1).clip(*given["output_range"])
    logits = rows[:, 4:].ravel()
    best = np.argsort(-logits, kind="stable")[: given["candidates"]]
    scores = 1 / (1 + np.exp(-logits[best] - given["prior_logit"]))
    reported = scores >= np.float32(given["threshold"])
    chosen, classes = np.divmod(best[reported], rows.shape[1] - 4)
    centre, size, unit = anchors[chosen].swapaxes(0, 1)
    centre = centre + rows[chosen, :2] / given["centre_gain"] * unit
    half = size * np.exp(rows[chosen, 2:4] / given["size_gain"]) / 2
    corners = np.stack([centre - half, centre + half], axis=1).clip(0, given["extent"])
    boxes = (given["origin"] + corners * given["pixel"]).reshape(-1, 4)
    found = np.column_stack([scores[reported], boxes, classes]).astype(np.float32)
    return found[_survivors(boxes, classes, given["suppression"])][: given["most_boxes"]]


def _survivors(boxes: Any, classes: Any, most: float) -> Any:
    """Non-maximum suppression of boxes that come best first, each a low corner and then a high one."""
    low, high = np.split(boxes, 2, axis=1)
    areas, kept = (high - low).prod(axis=1), np.ones(len(boxes), bool)
    for index in range(len(boxes)):
        if kept[index]:
            shared = (np.minimum(high, high[index]) - np.maximum(low, low[index])).clip(0).prod(axis=1)
            clashes = (shared > most * (areas + areas[index] - shared)) & (classes == classes[index])
            kept[index + 1 :] &= ~clashes[index + 1 :]
    return kept


_STEPS: dict[str, Any] = {
    "crop": _crop,
    "resize": _resize,
    "magnitude": _magnitude,
    "zscore": _zscore,
    "range_doppler": _range_doppler,
    "range_time": _range_time,
    "spectrogram": _short_time,
    "log_mel": _short_time,
}
_DECODERS: dict[str, Any] = {
    "classification": np.asarray,
    "regression": _value,
    "range_detection": _spans,
    "detection": _boxes,
    "reidentification": _unit_vector,
}


def main() -> None:
    import cv2

    parser = argparse.ArgumentParser(description="Print a line of JSON with the prediction for each file.")
    parser.add_argument("files", nargs="+", help="images, or .npy files of one raw sample each")
    parser.add_argument("--device", default="MYRIAD", help="MYRIAD (the default) or CPU")
    arguments = parser.parse_args()
    try:
        predictor = Predictor(device=arguments.device)
        for file in arguments.files:
            if file.endswith(".npy"):
                found = predictor.sample(np.load(file))
            else:
                found = predictor.image(cv2.imread(file, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH))
            print(json.dumps({"file": file, "prediction": np.asarray(found).tolist()}))
    except (OSError, RuntimeError, ValueError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
