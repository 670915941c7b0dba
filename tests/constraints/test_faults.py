import pytest

from tests.constraints.targets import ESP32, S3, public_model
from tinypareto.constraints.faults import known_fault
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Conv, Dense, DepthwiseConv, Softmax
from tinypareto.network.lowering import lower
from tinypareto.network.tflite_reader import read_tflite


@pytest.mark.parametrize(
    ("shape", "layer", "on_esp32", "on_s3"),
    [
        ((16, 16, 8), Conv(8, (3, 3)), False, False),
        ((16, 16, 8), Conv(8, (3, 3), (2, 2)), False, False),
        ((15, 16, 8), Conv(8, (3, 3), (2, 2)), False, True),
        ((16, 16, 8), Conv(8, (4, 4)), False, True),
        ((16, 16, 8), Conv(8, (4, 4), dilation=(3, 3)), False, False),
        ((16, 16, 1), Conv(8, (4, 4)), False, False),
        ((49, 20, 32), DepthwiseConv((3, 3), (2, 2)), False, True),
        ((48, 48, 16), DepthwiseConv((3, 3), (2, 2)), False, False),
        ((64, 64, 16), DepthwiseConv((3, 3), (2, 2)), False, True),
        ((26, 43, 16), DepthwiseConv((5, 5)), False, False),
        ((53, 86, 16), DepthwiseConv((5, 5)), False, True),
        ((256, 256, 1), Dense(2), True, True),
        ((40,), Softmax(), False, False),
        ((1, 1, 15), Softmax(), True, True),
    ],
)
def test_shapes_that_esp_nn_gets_wrong(shape, layer, on_esp32, on_s3):
    graph = lower(Architecture.start(shape).then(layer))
    assert (bool(known_fault(graph, ESP32)), bool(known_fault(graph, S3))) == (on_esp32, on_s3)


def test_espressifs_own_example_is_sound(shared):
    assert known_fault(read_tflite(public_model(shared, "person_detect")), S3) is None
