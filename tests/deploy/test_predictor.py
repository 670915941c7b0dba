"""The NCS2 bundle's predictor.py, held to the product's own preprocessing and decoding."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tinypareto.constraints.device import load_device
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target
from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess import STEPS
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.deploy.backends import BACKENDS
from tinypareto.deploy.manifest import Manifest
from tinypareto.deploy.ncs2 import predictor
from tinypareto.deploy.shipped import Shipped
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Dense
from tinypareto.network.lowering import lower
from tinypareto.network.trained import TrainedNetwork
from tinypareto.objectives.classification.decoder import ClassDecoder
from tinypareto.objectives.detection.anchors import Level
from tinypareto.objectives.detection.decoder import BoxDecoder
from tinypareto.objectives.range_detection.decoder import RangeDecoder
from tinypareto.objectives.regression.decoder import ValueDecoder
from tinypareto.objectives.reidentification.decoder import EmbeddingDecoder
from tinypareto.objectives.tasks import TASKS
from tinypareto.store.files import write_folder

NCS2 = Target(load_device("ncs2", Path()))
RNG = np.random.default_rng(0)
IMAGES = RNG.integers(256, size=(6, 24, 32, 3), dtype=np.uint8)
RADAR = (RNG.normal(size=(6, 10, 21)) + 1j * RNG.normal(size=(6, 10, 21)) + 5).astype(np.complex64)
PAIRS = RNG.integers(-99, 99, (6, 21, 10, 2), dtype=np.int16)
SOUND = np.pad(RNG.integers(-999, 999, (6, 700, 2), dtype=np.int16), [(0, 0), (0, 500), (0, 0)])
SIGNAL = ("time", "channel")
DOPPLER = {"skip_range_bins": 1, "range_stride": 2, "doppler_bins": 9, "clutter_removal": True}
PIPELINES = [
    (IMAGES, None, {"crop": {"height": 20, "left": 3}, "resize": {"height": 7, "width": 40}, "zscore": {}}),
    (IMAGES.transpose(0, 3, 1, 2), None, {"zscore": {"per": "feature"}, "resize": {"size": 9}}),
    (RADAR, ("range", "time"), {"range_doppler": DOPPLER, "zscore": {"per": "all"}}),
    (RADAR.real, ("range", "time"), {"range_doppler": {}}),
    (PAIRS, None, {"range_time": {"scans_per_column": 2}}),
    (RADAR, ("range", "time"), {"range_time": {"clutter_removal": False}}),
    (PAIRS, None, {"magnitude": {}, "zscore": {}}),
    (SOUND, SIGNAL, {"spectrogram": {"frame": 50, "bands": 7, "rate": 100, "low": 3}, "zscore": {}}),
    (SOUND, SIGNAL, {"log_mel": {"rate": 8000, "coefficients": 6, "normalize": True}, "zscore": {}}),
    (SOUND / 999, SIGNAL, {"log_mel": {"rate": 8000, "bands": 12, "high": 3000}, "zscore": {}}),
    (RADAR.real[:, 0], None, {"zscore": {}}),
]
LEVELS = (Level((4, 3), (4, 4), ((6, 9), (8, 8))), Level((2, 2), (8, 8), ((12, 12),)))
BOXES = {"origin": (1, 2), "pixel": (1.5, 1.5), "extent": (16, 12), "suppression": 0.3, "most_boxes": 8}
RANGES = {"start": 1, "length": 3, "span": (-1, 2), "bin_length": 1, "first_bin": 0}
DECODERS = {
    "classification": ClassDecoder(classes=tuple("abcde")),
    "regression": ValueDecoder(classes=(), offset=2, scale=0.7, bounds=(0, 3), counts={}),
    "range_detection": RangeDecoder(classes=(), segments=9, threshold=0.5, **RANGES),
    "detection": BoxDecoder(classes=("a", "b"), levels=LEVELS, threshold=0.2, **BOXES),
    "reidentification": EmbeddingDecoder(classes=(), length=7, people=3),
}


def bundle(folder, task, x, axes, steps):
    """A random linear model, as the product and as the bundle's own module load it."""
    pipeline = Pipeline(SampleSpec.of(x, axes), tuple(STEPS[name](**own) for name, own in steps.items()))
    fitted, decoder, backend = pipeline.fit(pipeline.prepare(x)), DECODERS[task], BACKENDS["openvino"]
    network = Architecture.start(pipeline.output_shape).then(Dense(decoder.size))
    inputs, scores = np.prod(pipeline.output_shape), {TASKS[task].metrics[0]: 0.5}
    kernel = np.random.default_rng(0).normal(0, 3 * inputs**-0.5, (inputs, decoder.size))
    model = backend.write(TrainedNetwork(network, {1: kernel}, {1: kernel[0]}, {}), NCS2)
    manifest = Manifest(
        **{"id": "m000", "runtime": "openvino", "params": {}, "artifacts": (), "experiment": "x", "data": {}},
        **{"rate": None, "simulated": False, "quantization": "none", "validation_method": ""},
        validation=scores,
        test=scores | {"samples": 1, "interval": (0, 1)},
        cost=price(lower(network), NCS2),
        device=NCS2.device,
        task=task,
        metric=TASKS[task].metrics[0],
        classes=decoder.classes,
        decoding=decoder.model_dump(mode="json", exclude={"classes"}),
        preprocess=fitted.to_json(),
        test_kernels=backend.kernels,
    )
    write_folder(folder / "bundle", backend.bundle(model, NCS2, manifest))
    return Shipped.read(folder / "bundle"), predictor.Predictor(folder / "bundle", "CPU")


def test_every_step_and_task_is_tested_here():
    assert {name for *_, steps in PIPELINES for name in steps} == set(STEPS) and set(DECODERS) == set(TASKS)


@pytest.mark.parametrize("case", PIPELINES)
def test_preprocessing_is_the_products(case, tmp_path):
    shipped, own = bundle(tmp_path, "classification", *case)
    np.testing.assert_allclose([own.sample(x) for x in case[0]], shipped.outputs(case[0]), atol=2e-3)


@pytest.mark.parametrize("task", list(DECODERS)[1:])
def test_decoding_is_the_products(task, tmp_path):
    shipped, own = bundle(tmp_path, task, IMAGES, None, {"zscore": {}})
    for image, expected in zip(IMAGES, shipped.decoder.decode(shipped.outputs(IMAGES)), strict=True):
        if "detection" in task:
            expected = expected[shipped.decoder.reported(expected)]
            assert len(expected)
        np.testing.assert_allclose(own.sample(image), expected, atol=1e-3)
        np.testing.assert_allclose(own.image(image[..., ::-1]), expected, atol=1e-3)


@pytest.mark.parametrize("size", [(75, 61), (11, 40)])
def test_an_image_of_any_size_is_resized_as_in_training_and_keeps_its_own_pixels(size, tmp_path):
    _, own = bundle(tmp_path, "detection", IMAGES, None, {"zscore": {}})
    image = np.random.default_rng(1).integers(256, size=(*size, 3), dtype=np.uint8)
    planes = [Image.fromarray(np.float32(plane)) for plane in image.transpose(2, 0, 1)]
    expected = own.sample(np.dstack([plane.resize((32, 24), Image.Resampling.BILINEAR) for plane in planes]))
    expected[:, 1:5] *= [size[1] / 32, size[0] / 24] * 2
    assert len(expected)
    np.testing.assert_allclose(own.image(image[..., ::-1]), expected, atol=0.02)


def test_openvinos_telemetry_is_never_loaded(tmp_path):
    """A stand-in for the telemetry package is first on the path, so nothing could be sent."""
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('telemetry was imported')")
    code = "from tinypareto.deploy.ncs2.predictor import import_openvino; import_openvino().Core()"
    start = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); "
    assert subprocess.run([sys.executable, "-c", start + code]).returncode == 0
    assert subprocess.run([sys.executable, "-c", start + "import openvino"]).returncode == 1
