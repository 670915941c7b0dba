import pytest

from tinypareto.constraints.device import load_device
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target
from tinypareto.experiment.spaces import parse_space
from tinypareto.network.layers import Dense, Softmax
from tinypareto.network.lowering import lower
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.search_spaces.inverted_residual import InvertedResidual
from tinypareto.search_spaces.mobilenet import MobileNetV2


def graph_of(space, shape, classes, params=None):
    return lower(parse_space(space).resolve(params or {}).body(shape).then(Dense(classes)).then(Softmax()))


def cost_of(*arguments):
    return price(graph_of(*arguments), Target(load_device("esp32", None)))


@pytest.mark.parametrize(
    ("family", "file"), [("ds_cnn", "kws_ref_model.tflite"), ("resnet", "pretrainedResnet_quant.tflite")]
)
def test_the_defaults_are_mlperf_tinys(shared, family, file):
    def layers(graph):
        return [
            (op.kind, graph.macs(op), graph.tensors[op.output].shape, op.activation)
            for op in graph.operators
            if op.kind != "RESHAPE"
        ]

    published = read_tflite((shared / "data" / "tflite" / file).read_bytes())
    assert layers(graph_of(family, published.input_shape, *published.output_shape)) == layers(published)


def test_the_default_inverted_residuals_are_mobilenet_v2():
    assert InvertedResidual().body((96, 96, 3)) == MobileNetV2().body((96, 96, 3))


def test_each_stage_has_its_own_knobs_and_a_signal_is_convolved_along_time():
    stages = [{"filters": [16, 24], "separable": True, "stride": 2}, {"filters": 32, "blocks": [0, 1]}]
    space = {"family": "cnn", "input_pool": 2, "filters": 12, "kernel": 5, "stride": 2, "stages": stages}
    assert list(parse_space(space).knobs) == ["stage1.filters", "stage2.blocks"]
    cost = cost_of(space, (128, 1, 6), 6, {"stage1.filters": 16, "stage2.blocks": 0})
    assert cost.macs == 32 * 5 * 6 * 12 + 16 * 3 * 12 + 16 * 12 * 16 + 16 * 6


def test_a_strided_start_halves_the_arena_of_resnet_8():
    strided = cost_of({"family": "resnet", "stride": 2}, (32, 32, 3), 10)
    assert strided.arena_bytes < cost_of("resnet", (32, 32, 3), 10).arena_bytes / 2
