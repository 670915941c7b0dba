import json
import pickle
import shutil
from math import prod
from pathlib import Path

import numpy as np
import pytest

from tests.experiments import drive, experiment, plan_of
from tinypareto.errors import UserError
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.network.layers import Dense
from tinypareto.network.lowering import lower
from tinypareto.runners.plan import Plan
from tinypareto.search_spaces.hypermodel.conversion import convert
from tinypareto.search_spaces.hypermodel.graph import UnsupportedError
from tinypareto.settings.document import Document
from tinypareto.training.parameters import Layout
from tinypareto.training.runtime import start_tensorflow


@pytest.fixture(scope="module")
def models():
    start_tensorflow()
    from tests.search_spaces import keras_models

    return keras_models


@pytest.fixture(params=["keras", "tf_keras"])
def library(request, models):
    return getattr(models, request.param)


def flat(model):
    return [
        inner for layer in model.layers for inner in (flat(layer) if hasattr(layer, "layers") else [layer])
    ]


@pytest.mark.parametrize("name", ["sequential", "functional", "signal"])
def test_shapes_weights_and_macs_equal_those_of_keras(models, library, name):
    arguments = [models.keras_tuner.HyperParameters()] * (name == "sequential")
    model = getattr(models, name)(library, *arguments)
    shape = (32, 1, 3) if name == "signal" else (12, 12, 1)
    network = convert(json.loads(model.to_json())).body(shape).then(Dense(3))
    graph = lower(network)

    kernels = [(l, w) for l in flat(model) for w in l.weights if "kernel" in w.name]  # noqa: E741
    outputs = [tuple(layer.output.shape[1:]) for layer, _ in kernels]
    assert sum(Layout(network).sizes) == sum(prod(weight.shape) for weight in model.trainable_weights)
    assert sum(map(graph.macs, graph.operators)) == sum(
        prod(kernel.shape) * prod(output[:-1]) for (_, kernel), output in zip(kernels, outputs, strict=True)
    )
    ours = {
        (node.shape[0], node.shape[2]) if name == "signal" and len(node.shape) == 3 else node.shape
        for node in network.nodes
    }
    assert ours >= set(outputs)


def test_with_the_same_weights_it_computes_what_keras_does(models, library):
    import tensorflow as tf

    from tinypareto.training.forward import Forward

    model, rng = models.signal(library), np.random.default_rng(0)
    model.set_weights([rng.normal(size=weight.shape) for weight in model.get_weights()])
    network = convert(json.loads(model.to_json())).body((32, 1, 3)).then(Dense(3))
    shapes = Layout(network).shapes.items()
    arrays = {
        slot: tf.reshape(w, shape) for (slot, shape), w in zip(shapes, model.get_weights(), strict=True)
    }
    x = rng.normal(size=(4, 32, 3)).astype("f")
    assert np.allclose(Forward(network, arrays).run(tf.constant(x[:, :, None])), model(x), atol=1e-3)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (lambda layers, x: layers.UpSampling2D(name="up")(x), "UpSampling2D layer, 'up'"),
        (lambda layers, x: layers.Concatenate()([x, x]), "Concatenate layer"),
        (lambda layers, x: layers.Conv2D(2, 1, activation="tanh")(x), "activation, tanh"),
        (lambda layers, x: layers.Conv2D(2, 1, groups=2)(x), "groups=2"),
        (lambda layers, x: layers.MaxPooling2D(3, 2)(x), "overlaps"),
        (lambda layers, x: (conv := layers.Conv2D(2, 1))(conv(x)), "more than once"),
        (lambda layers, x: (y := layers.Conv2D(2, 1)(x)) + layers.Conv2D(2, 1)(x + y), "crosses"),
        (lambda layers, x: (y := layers.Conv2D(2, 1)(x)) + layers.ReLU()(y), "cannot be fused"),
    ],
)
def test_what_is_unsupported_is_named(library, layer, message):
    inputs = library.Input((8, 8, 2))
    with pytest.raises(UnsupportedError, match=message):
        convert(json.loads(library.Model(inputs, layer(library.layers, inputs)).to_json()))


@pytest.mark.parametrize("target", ["Tuned", "legacy"])
@pytest.mark.slow
def test_a_search_finds_the_module_beside_the_file_and_its_conditional_knobs(tmp_path, target):
    module = Path(shutil.copy(Path(__file__).with_name("keras_models.py"), tmp_path / "mine.py"))
    values = experiment(tmp_path, space={"hypermodel": f"mine:{target}"})
    plan = Plan.make(parse_experiment(Document(values, tmp_path / "experiment.yaml")))
    assert set(plan.overview.knobs) == {"blocks", "filters0", "filters1", "head", "units", "units#2"}
    assert plan.overview.survey.size == plan.overview.survey.fitting == (2 + 4) * (2 + 3)
    assert "learning_rate" in plan.overview.data.warnings[-1]
    assert pickle.loads(pickle.dumps(plan.problem.experiment)).space.builder is None

    values = plan.problem.experiment.written() | {"budget": {"trials": 4}}
    assert len(drive(values, tmp_path / "run").trials) == 4
    module.write_text(module.read_text().replace("(3, 2)", "3"))
    with pytest.raises(UserError, match="has changed since the run began"):
        plan_of(values)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("mine", "Write my_module:build"),
        ("absent:build", "No module named"),
        ("mine:build", r"mine.py, line 2"),
    ],
)
def test_a_function_that_cannot_be_loaded_is_one_error(tmp_path, target, message):
    (tmp_path / "mine.py").write_text("\n1 / 0\n")
    with pytest.raises(UserError, match=message):
        plan_of(experiment(tmp_path, space={"hypermodel": target, "folder": str(tmp_path)}))
