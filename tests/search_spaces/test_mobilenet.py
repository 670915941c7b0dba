import numpy as np
import pytest
from safetensors.numpy import save_file

from tinypareto.constraints.device import load_device
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target
from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.deploy.interpreter import quantize_input, run_float
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.tflite_writer import write_tflite
from tinypareto.deploy.verify import verify
from tinypareto.errors import UserError
from tinypareto.network.layers import Dense
from tinypareto.network.lowering import lower
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.objectives.criterion import Criterion
from tinypareto.objectives.detection.task import Detection
from tinypareto.search_spaces.imagenet import load_weights, sliced
from tinypareto.search_spaces.mobilenet import MobileNetV1, MobileNetV2
from tinypareto.training.parameters import Layout, without_batch_norm
from tinypareto.training.recipe import Compression, Recipe
from tinypareto.training.runtime import start_tensorflow


# Millions of MACs and of parameters, as the two papers and TensorFlow's model zoo give them.
@pytest.mark.parametrize(
    ("family", "side", "macs", "weights"),
    [
        (MobileNetV1(), 224, 569, 4.24),
        (MobileNetV1(depth=0.25), 128, 14, 0.47),
        (MobileNetV2(), 224, 300, 3.47),
        (MobileNetV2(depth=1.4), 224, 582, 6.06),
        (MobileNetV2(depth=0.5), 224, 97, 1.95),
    ],
)
def test_sizes_equal_the_published_ones(family, side, macs, weights):
    network = family.body((side, side, 3)).then(Dense(1001))
    graph = lower(network)
    assert sum(map(graph.macs, graph.operators)) / 1e6 == pytest.approx(macs, rel=0.005, abs=0.6)
    assert sum(Layout(without_batch_norm(network)).sizes) / 1e6 == pytest.approx(weights, rel=0.01)


@pytest.mark.parametrize(("head", "pruning"), [("ssd", 0), ("ssdlite", 0.3)])
def test_a_detector_of_several_maps_is_exported_as_it_was_priced(head, pruning):
    start_tensorflow()
    import tensorflow as tf

    from tinypareto.training.trainer import Examples, Trainer

    x, target = (
        np.random.default_rng(0).normal(size=(8, 16, 24, 1)).astype("f"),
        Target(load_device("esp32", None)),
    )
    body = MobileNetV2(depth=0.25, blocks=3).body(x.shape[1:])
    network = Detection(head=head, levels=3).network(body, "a", Pipeline(SampleSpec.of(x), ()))
    criterion = Criterion(lambda outputs, targets: tf.reduce_mean(tf.square(outputs - targets), axis=1))
    trainer = Trainer(network, Recipe(batch_size=8), Compression(channel_pruning=pruning), criterion)
    targets = np.tile(np.linspace(-2, 2, *network.output_shape, dtype="f"), (8, 1))
    checkpoint = trainer.fit(Examples(x, targets, np.ones(8, "f")), 20, 0)
    trained = trainer.calibrate(checkpoint, x, (-6, 9))
    graph = read_tflite(model := write_tflite(quantize(trained), target))
    verify(model, quantize_input(graph, x), target)
    assert price(graph, target) == price(lower(trained.architecture), target)
    assert np.abs(run_float(model, x) - trainer.predict(checkpoint, x)).mean() < 0.1


def test_other_weights_are_refused(tmp_path):
    with pytest.raises(UserError, match="Cannot read"):
        load_weights(str(tmp_path))
    save_file({"conv_stem.weight": np.zeros((3, 3), "f")}, tmp_path / "model.safetensors")
    with pytest.raises(UserError, match="not timm's mobilenetv2_100"):
        load_weights(str(tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize(("depth", "channels"), [(0.35, 1), (1, 3), (1.4, 3)])
def test_imagenet_weights_fill_any_width(depth, channels):
    """It downloads them from Hugging Face."""
    layout = Layout(MobileNetV2(depth=depth, blocks=9).body((32, 32, channels)))
    given = sliced(load_weights("imagenet"), layout.architecture, len(layout.weighted))
    assert {slot: array.shape for slot, array in given.items()} == layout.shapes
