import subprocess
import sys

import pytest

from tests.constraints.targets import ESP32, S3, TARGETS, public_model, reference
from tests.random_networks import SEEDS, random_architecture, random_trained
from tinypareto.constraints.paper import PaperCosts, paper_costs
from tinypareto.constraints.pricing import price, price_layers
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.tflite_writer import write_tflite
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Conv, Dense, DepthwiseConv
from tinypareto.network.lowering import lower
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.search_spaces.tycnn import TyCnn


def base(**changes):
    return lower(TyCnn(kernel=7, blocks=3, filters=12, **changes).body((53, 86, 1)).then(Dense(4)))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_price_before_training_is_the_price_of_the_file(seed):
    architecture = random_architecture(seed)
    graph = quantize(random_trained(architecture, samples=1))
    for target in TARGETS.values():
        model, predicted = write_tflite(graph, target), price(lower(architecture), target)
        assert predicted.flash_bytes == len(model)
        assert predicted == price(read_tflite(model), target)


def test_preprocessing_counts_against_ram():
    cost = price(base(), ESP32, preprocess_bytes=1000)
    assert cost.ram_bytes == cost.arena_bytes + 1000 == price(base(), ESP32).ram_bytes + 1000


def test_layers_add_up_and_show_the_peak():
    for target, peak in ((ESP32, 26832), (S3, 82020)):
        layers, cost = price_layers(base(), target), price(base(), target)
        assert sum(layer.macs for layer in layers) == cost.macs == 13246008
        assert sum(layer.latency_ms for layer in layers) == pytest.approx(cost.latency_ms, rel=1e-3)
        assert sum(layer.weight_bytes for layer in layers) == 36664 + 3 * (6 * 12 + 4)  # biases take 4 bytes
        highest = max(layers, key=lambda layer: layer.ram_bytes)
        assert (highest.operator, highest.shape) == ("CONV_2D", (26, 43, 12))
        assert highest.ram_bytes == pytest.approx(peak, abs=48)


@pytest.mark.parametrize("row", reference("tycnn_costs"), ids=lambda row: row["table"])
def test_the_thesiss_tables(row):
    pooled = row["avg_pool"] == "true"
    n = {key: int(value) for key, value in row.items() if key != "avg_pool"}
    family = TyCnn(kernel=n["kernel"], blocks=n["blocks"], filters=n["filters"], avg_pool=pooled)
    graph = lower(family.body((n["height"], n["width"], 1)).then(Dense(n["outputs"])))
    assert paper_costs(graph) == PaperCosts(
        n["weights"], n["peak_activations"], n["paper_memory"], n["paper_ops"]
    )
    assert price(graph, ESP32).macs == n["macs"]


def test_a_separable_layer_has_one_bias():
    start = Architecture.start((8, 8, 3))
    graph = lower(start.then(DepthwiseConv((5, 5), bias=False)).then(Conv(256, (1, 1))))
    assert paper_costs(graph).weights == 5 * 5 * 3 + 3 * 256 + 256
    assert price(graph, ESP32).macs == 53_952


@pytest.mark.parametrize(("name", "changes"), [("base", {}), ("base_separable", {"depthwise": True})])
def test_the_converters_file_has_the_same_paper_costs(shared, name, changes):
    assert paper_costs(read_tflite(public_model(shared, name))) == paper_costs(base(**changes))


def test_pricing_imports_nothing_heavy():
    code = "import sys, tinypareto.constraints.pricing, tinypareto.network.lowering; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"tensorflow", "numpy", "scipy", "ai_edge_litert", "tflite_micro"} & set(modules.split())
