"""The IR against plain Keras: in today's OpenVINO, and on request in the stick's own releases.

OPENVINO_2022_PYTHON names an interpreter with openvino 2022.3, and MYRIAD_PYTHON one with openvino 2021.4.2.
"""

import os
import subprocess
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from benchmarks.stock_keras import stock_model
from tests.random_networks import SEEDS, float_activations, random_architecture, random_inputs, random_trained
from tinypareto.constraints.device import load_device
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target
from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.deploy.backends import BACKENDS
from tinypareto.deploy.ncs2 import predictor
from tinypareto.deploy.verify import VerificationError
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Dropout, Flatten, Weighted, kernel_shape
from tinypareto.network.lowering import lower
from tinypareto.network.trained import TrainedNetwork
from tinypareto.objectives.tasks import TASKS
from tinypareto.search_spaces.families import FAMILIES
from tinypareto.training.parameters import without_batch_norm

NCS2, OPENVINO = Target(load_device("ncs2", Path())), BACKENDS["openvino"]
FP16_ERROR = 0.005  # of the largest output: ten roundings of 2**-11
SMALL = {"depth": 0.25, "blocks": 4}
CASES = {
    "classifier": ("classification", {}, "tycnn", {"kernel": 5, "blocks": 2, "dilation": 2}, (53, 86, 1)),
    "heat map": ("detection", {}, "mobilenet_v1", SMALL, (33, 48, 3)),
    "ssdlite": ("detection", {"head": "ssdlite", "levels": 3}, "mobilenet_v2", SMALL, (50, 64, 3)),
    "embedder": ("reidentification", {}, "mobilenet_v2", SMALL, (64, 32, 3)),
    "full ssd": ("detection", {"head": "ssd"}, "mobilenet_v1", {}, (300, 300, 3)),
    "full ssdlite": ("detection", {"head": "ssdlite"}, "mobilenet_v2", {}, (300, 300, 3)),
    "full embedder": ("reidentification", {}, "mobilenet_v2", {"depth": 1.4}, (160, 160, 3)),
}
NAMES = [pytest.param(name, marks=[pytest.mark.slow] * name.startswith("full")) for name in CASES]

IN_2022 = """
import numpy as np
from pathlib import Path
from predictor import Network, import_openvino
assert import_openvino().get_version().startswith("2022.3")
files = Path("model.xml").read_bytes(), Path("model.bin").read_bytes()
network = Network(*files, import_openvino().Core(), "CPU")
np.save("y.npy", [network(x) for x in np.load("x.npy")])
"""
# With a cache, the plugin compiles and keeps the blob. Then it spins for seconds, looking for a stick.
ON_MYRIAD = """
from openvino.inference_engine import IECore
core = IECore()
core.set_config({"CACHE_DIR": "blobs"}, "")
core.load_network(core.read_network("model.xml"), "MYRIAD", {"VPU_MYRIAD_PLATFORM": "VPU_MYRIAD_2480"})
"""


def interpreter(variable):
    return os.environ.get(variable) or pytest.skip(f"set {variable}")


@cache
def network_of(name):
    task, settings, family, knobs, shape = CASES[name]
    body, pipeline = FAMILIES[family](**knobs).body(shape), Pipeline(SampleSpec(shape=shape), ())
    architecture = without_batch_norm(TASKS[task](**settings).network(body, ("a", "b"), pipeline))
    rng, kernels, biases = np.random.default_rng(0), {}, {}
    for index, node in enumerate(architecture.nodes):
        if isinstance(node.layer, Weighted):
            shape = kernel_shape(node.layer, architecture.source_shape(node))
            kernels[index] = rng.normal(0, (node.shape[-1] / np.prod(shape)) ** 0.5, shape).astype(np.float32)
            biases[index] = rng.normal(0, 0.2, node.shape[-1]).astype(np.float32)
    return TrainedNetwork(architecture, kernels, biases, {})


def in_keras(trained, x):
    maps = []
    for end in trained.architecture.output_nodes:
        nodes = trained.architecture.nodes[: end + 1]
        # Earlier maps' Flatten layers lead nowhere here, and the Keras builder has none.
        nodes = [replace(n, layer=Dropout(0)) if isinstance(n.layer, Flatten) else n for n in nodes]
        model = stock_model(Architecture(tuple(nodes)))
        for layer in model.layers:
            if layer.weights:
                index = int(layer.name.removeprefix("weights_"))
                layer.set_weights([trained.kernels[index], trained.biases[index]][: len(layer.weights)])
        maps.append(model(x).numpy().reshape(len(x), -1))
    return np.hstack(maps)


def assert_agree(outputs, expected):
    outputs = outputs.reshape(expected.shape)
    assert np.abs(outputs - expected).max() <= FP16_ERROR * np.abs(expected).max()


def refusal(python, folder):
    """What the Myriad compiler said, if it gave no blob."""
    log = folder / "log"
    with log.open("w") as file, subprocess.Popen([python, "-c", ON_MYRIAD], cwd=folder, stderr=file) as child:
        while child.poll() is None and not any(folder.glob("blobs/*.blob")):
            time.sleep(0.05)
        child.kill()
    return None if any(folder.glob("blobs/*.blob")) else f"{folder.name}: {log.read_text()[-300:]}"


def save(model, folder):
    folder.mkdir(exist_ok=True)
    for name, content in model.items():
        (folder / name).write_bytes(content)


@pytest.mark.parametrize("name", NAMES)
def test_the_ir_agrees_with_keras(name):
    trained = network_of(name)
    model, x = OPENVINO.write(trained, NCS2), random_inputs(trained.architecture, 2)
    assert_agree(OPENVINO.run(model, x), in_keras(trained, x))
    assert b"rt_info" not in model["model.xml"]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_networks_run_true_and_are_priced_to_the_byte(seed):
    trained = random_trained(architecture := random_architecture(seed))
    model, x = OPENVINO.write(trained, NCS2), random_inputs(architecture, 8)
    assert_agree(OPENVINO.run(model, x), float_activations(trained, x)[-1])
    assert price(lower(architecture), NCS2).flash_bytes == len(model["model.bin"])
    assert OPENVINO.ends(model) == (architecture.input_shape, np.prod(architecture.output_shape))


def test_verification_notices_other_outputs_and_fp16_refuses_huge_weights():
    trained = random_trained(architecture := random_architecture(5))
    model, x = OPENVINO.write(trained, NCS2), random_inputs(architecture, 8)
    with pytest.raises(VerificationError, match="differ"):
        OPENVINO.verify(model, NCS2, x, 1.2 * float_activations(trained, x)[-1])
    next(iter(trained.kernels.values()))[0, 0] = 1e5
    with pytest.raises(ValueError, match="FP16"):
        OPENVINO.write(trained, NCS2)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_openvino_2022_agrees_with_keras(name, tmp_path):
    python, trained = interpreter("OPENVINO_2022_PYTHON"), network_of(name)
    save(OPENVINO.write(trained, NCS2), tmp_path)
    np.save(tmp_path / "x.npy", x := random_inputs(trained.architecture, 2))
    (tmp_path / "predictor.py").write_bytes(Path(predictor.__file__).read_bytes())
    subprocess.run([python, "-c", IN_2022], cwd=tmp_path, check=True)
    assert_agree(np.load(tmp_path / "y.npy"), in_keras(trained, x))


@pytest.mark.slow
def test_the_myriad_compiler_takes_what_the_search_allows(tmp_path):
    python, networks = interpreter("MYRIAD_PYTHON"), {name: network_of(name) for name in CASES}
    networks |= {str(seed): random_trained(random_architecture(seed)) for seed in range(40)}
    for name, trained in networks.items():
        save(OPENVINO.write(trained, NCS2), tmp_path / name)
    assert [told for folder in tmp_path.iterdir() if (told := refusal(python, folder))] == []
