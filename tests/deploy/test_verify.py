from dataclasses import replace

import numpy as np
import pytest

from tests.constraints.operator_samples import operator_sample
from tests.constraints.targets import ESP32, PUBLIC_MODELS, S3, public_model
from tests.random_networks import random_trained
from tinypareto.constraints.arena import Arena
from tinypareto.deploy import verify as checks
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.tflite_writer import pack, write_tflite
from tinypareto.deploy.verify import VerificationError, verify
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Conv
from tinypareto.network.operators import OPERATORS
from tinypareto.network.tflite_reader import read_tflite

CONV = quantize(random_trained(Architecture.start((16, 16, 8)).then(Conv(8, (4, 4)))))


def noise(graph):
    return np.random.default_rng(0).integers(-128, 128, (8, *graph.input_shape), np.int8)


@pytest.mark.parametrize("name", PUBLIC_MODELS)
def test_public_models_pass(shared, name):
    model = public_model(shared, name)
    assert verify(model, noise(read_tflite(model)), ESP32) is None


@pytest.mark.parametrize("kind", sorted(OPERATORS.keys() - {"DEQUANTIZE", "SHAPE"}))
def test_each_operator_passes(kind):
    graph = operator_sample(kind)
    assert verify(write_tflite(graph, ESP32), noise(graph), ESP32) is None


def test_a_damaged_file_fails():
    with pytest.raises(VerificationError, match="damaged"):
        verify(write_tflite(CONV, ESP32)[:300], noise(CONV), ESP32)


def test_a_float_operator_fails():
    graph = operator_sample("DEQUANTIZE")
    back = replace(graph.operators[0], kind="QUANTIZE", inputs=(1,), output=2)
    graph = replace(
        graph, tensors=(*graph.tensors, graph.input), operators=(*graph.operators, back), outputs=(2,)
    )
    with pytest.raises(VerificationError, match="DEQUANTIZE gives float32"):
        verify(write_tflite(graph, ESP32), noise(graph), ESP32)


def test_a_shape_that_one_chip_gets_wrong_fails_for_that_chip():
    verify(write_tflite(CONV, ESP32), noise(CONV), ESP32)
    with pytest.raises(VerificationError, match=r"esp32-s3, layer 1 \(CONV_2D\)"):
        verify(write_tflite(CONV, S3), noise(CONV), S3)


def test_an_overlapping_plan_fails_on_inspection_and_on_its_outputs(monkeypatch):
    model = pack(CONV, [0, -1, -1, 16])
    with pytest.raises(VerificationError, match="overlaps"):
        verify(model, noise(CONV), ESP32)
    pytest.importorskip("tflite_micro")
    monkeypatch.setattr(checks, "overlap", lambda *_: False)
    with pytest.raises(VerificationError, match="tflite-micro and LiteRT's reference kernels differ"):
        verify(model, noise(CONV), ESP32)


def test_an_arena_priced_too_small_fails(monkeypatch):
    pytest.importorskip("tflite_micro")
    monkeypatch.setattr(Arena, "total_bytes", lambda *_: 4096)
    with pytest.raises(VerificationError, match="does not run"):
        verify(write_tflite(CONV, ESP32), noise(CONV), ESP32)
