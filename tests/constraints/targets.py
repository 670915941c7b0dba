"""The built-in targets, and the public models and tables that costs are held to."""

import csv
from pathlib import Path

from tinypareto.constraints.device import Chip, builtin_devices
from tinypareto.constraints.target import Target

TARGETS = {device.name: Target(device) for device in builtin_devices() if isinstance(device, Chip)}
ESP32, S3, C3 = TARGETS["esp32"], TARGETS["esp32-s3"], TARGETS["esp32-c3"]


def reference(name):
    with (Path(__file__).parents[1] / "reference" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


PUBLIC_MODELS = [row["model"].removesuffix(".tflite") for row in reference("tflm_arena")]


def public_model(shared, name):
    return (
        shared / ("reference" if name.startswith("base") else "data/tflite") / f"{name}.tflite"
    ).read_bytes()
