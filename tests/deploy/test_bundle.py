"""The generated project. Its C is compiled and run, with Python's interpreter standing in for `model.cc`."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from tests.compilers import RV32, SANITIZE, STRICT
from tests.constraints.operator_samples import operator_sample
from tests.random_networks import calibrated, random_trained
from tinypareto.constraints.device import load_device
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target
from tinypareto.data.dataset import SampleSpec
from tinypareto.data.preprocess import Crop, LogMel, Magnitude, RangeDoppler, Resize, ZScore
from tinypareto.data.preprocess.pipeline import FittedPipeline, Pipeline
from tinypareto.deploy.board import board_for
from tinypareto.deploy.bundle import COMPONENT, bundle_files
from tinypareto.deploy.golden import make_golden
from tinypareto.deploy.interpreter import run_int8
from tinypareto.deploy.literals import markdown
from tinypareto.deploy.manifest import Manifest
from tinypareto.deploy.preprocess_c import push_order
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.shipped import Shipped
from tinypareto.deploy.tflite_writer import optimize_tflite, write_tflite
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Conv, Dense, MaxPool, Softmax
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.store.files import write_folder

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")

ESP32 = Target(load_device("esp32", Path()))
NAMES = ("<script>", "=1+1", 'a"b*/', "??/", "two\nlines", "café 人1", "%s\\", "a|b")
HEADERS = {
    "esp_timer.h": "static inline long long esp_timer_get_time(void) { return 0; }\n",
    "freertos/FreeRTOS.h": "typedef unsigned TickType_t;\n",
    "freertos/task.h": "static inline void vTaskDelay(TickType_t ticks) { (void)ticks; }\n",
}
# As in an arena, the output overwrites the input.
NETWORK = """
#include <stdio.h>
#include <stdlib.h>
#include "model.h"
#include "predictor.h"
void app_main(void);
static int8_t tensor[MODEL_INPUTS + PREDICTOR_OUTPUTS];
static FILE *requests;
bool model_init(void) { return (requests = fopen(getenv("REQUESTS"), "wb")) != NULL; }
int8_t *model_input(void) { return requests ? tensor : NULL; }
const int8_t *model_output(void) { return tensor; }
bool model_invoke(void) {
    fwrite(tensor, MODEL_INPUTS, 1, requests);
    fflush(requests);
    return fread(tensor, PREDICTOR_OUTPUTS, 1, stdin) == 1;
}
int main(void) {
    if ((uintptr_t)model_data % 16 || predictor_push(NULL, NULL) != PREDICTOR_FAILED) return 3;
    app_main();
    return 0;
}
"""
SENSOR = """static FILE *sensor;
    if (!sensor) sensor = fopen("sensor", "rb");
    return fread(values, sizeof *values, PREPROCESS_PUSH_VALUES, sensor) > 0;"""


def sensors():
    rng = np.random.default_rng(0)

    def noise(*shape):
        return rng.normal(size=(12, *shape)) * rng.uniform(0.3, 3, (12, *[1] * len(shape)))

    return {
        "radar": (
            (noise(32, 9, 2) * 80 + 900).astype(np.int16),
            [RangeDoppler(clutter_removal=True), ZScore()],
        ),
        "sound": ((noise(900, 1) * 900).astype(np.int16), [LogMel(rate=8000, coefficients=8), ZScore()]),
        "words": (noise(900, 1).astype(np.float32), [LogMel(rate=8000, normalize=True), ZScore()]),
        "faint": ((noise(16, 6) + 1j * noise(16, 6)).astype(np.complex64) * 1e-6, [Magnitude(), ZScore()]),
        "camera": (
            np.clip(noise(30, 40, 3) * 40 + [40, 120, 200], 0, 255).astype(np.uint8),
            [Crop(height=24, width=24), Resize(height=9, width=9), ZScore()],
        ),
        "features": (noise(21) * np.logspace(-5, 5, 21) + 30 * np.logspace(-5, 5, 21), [ZScore()]),
        "counts": ((noise(6, 7) * 2e8 + 2e9).clip(0, 4e9).astype(np.uint32), [ZScore(per="feature")]),
        "unscaled": ((noise(6, 7) * 20).clip(-128, 127).astype(np.int8), []),
    }


def make_bundle(sensor="radar", target=ESP32, head=None, span=None, **changes):
    """A network with random weights, calibrated on the sensor's samples. `span` is its output's range."""
    x, steps = sensors()[sensor]
    pipeline = Pipeline(SampleSpec.of(x), tuple(steps))
    fitted = pipeline.fit(pipeline.prepare(x))
    network = Architecture.start(pipeline.output_shape)
    if len(pipeline.output_shape) == 3:
        network = network.then(Conv(4, (3, 3))).then(MaxPool())
    network = network.then(head) if head else network.then(Dense(len(NAMES))).then(Softmax())
    weights, inputs = random_trained(network), fitted.apply(x)
    kernels = {node: kernel / inputs.std() ** (node == 1) for node, kernel in weights.kernels.items()}
    trained = calibrated(network, kernels, weights.biases, inputs)
    trained.ranges.update({network.last: span} if span else {})
    model = write_tflite(quantize(trained), target)
    fields = {
        "id": "m007",
        "runtime": "tflm",
        "params": {"kernel": 3},
        "validation": {"accuracy": 0.91},
        "test": {"accuracy": 0.875, "interval": [0.8, 0.93], "samples": 96},
        "cost": price(read_tflite(model), target, pipeline.held_bytes, pipeline.flops),
        "artifacts": ("models/m007/model.tflite",),
        "experiment": "".join(NAMES),
        "device": target.device,
        "task": "classification",
        "metric": "accuracy",
        "classes": NAMES,
        "data": {},
        "preprocess": fitted.to_json(),
        "rate": 10.0,
        "simulated": False,
        "quantization": "ptq",
        "validation_method": "3 folds of whole groups",
        "test_kernels": "tflite-micro",
    }
    return x, bundle_files(model, target, Manifest(**fields | changes))


def edited(files, name, old, new):
    text, count = re.subn(old, new, files[name], count=1)
    assert count == 1
    return files | {name: text}


def compile_sources(folder, files, *command):
    write_folder(
        folder, files | {f"idf/{name}": text for name, text in HEADERS.items()} | {"network.c": NETWORK}
    )
    listed = re.findall(r'"(\w+\.c)"', files[f"{COMPONENT}/CMakeLists.txt"])
    sources = ["main/main.c", "network.c", *(f"{COMPONENT}/{name}" for name in listed)]
    includes = ["-Iidf", f"-I{COMPONENT}", f"-I{COMPONENT}/include"]
    done = subprocess.run([*command, *STRICT, *includes, *sources, "-lm"], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def boot(folder, files, pushes=b"", flags=(), network=None):
    """What the firmware prints, with `pushes` as its sensor."""
    graph = read_tflite(model := files["model.tflite"])
    network = network or (lambda x: run_int8(model, x))
    files = edited(files, "main/main.c", r"\(void\)values;\n    return false;", SENSOR) | {"sensor": pushes}
    compile_sources(folder, files, "gcc", *flags)
    ours, theirs = os.pipe()
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [theirs]}
    with (
        subprocess.Popen("./a.out", cwd=folder, env={"REQUESTS": f"/dev/fd/{theirs}"}, **streams) as firmware,
        os.fdopen(ours, "rb") as requests,
    ):
        os.close(theirs)
        while tensor := requests.read(graph.input.size):
            firmware.stdin.write(
                network(np.frombuffer(tensor, np.int8).reshape(1, *graph.input_shape)).tobytes()
            )
            firmware.stdin.flush()
        printed = firmware.stdout.read().decode()
    assert firmware.returncode == 0
    return printed


@pytest.fixture(scope="module")
def radar():
    return make_bundle()[1]


@needs_gcc
@pytest.mark.parametrize("sensor", sensors())
def test_the_firmware_passes_its_self_test_and_predicts_as_python_does(tmp_path, sensor):
    x, files = make_bundle(sensor)
    pushes = b"".join(push_order(SampleSpec.of(x), sample).tobytes() for sample in x)
    printed = boot(tmp_path / "p", files, pushes, SANITIZE)
    expected = "".join(
        f"{NAMES[row.argmax()]} ({row.max():.2f})\n" for row in Shipped.read(tmp_path / "p").outputs(x)
    )
    assert (
        printed
        == f"Self-test passed in 0 ms.\n{expected}No sensor data. Fill in read_sensor in main/main.c.\n"
    )


@pytest.mark.parametrize("sensor", sensors())
def test_the_golden_window_spans_the_input_and_is_no_recording(sensor):
    x, files = make_bundle(sensor)
    fitted = FittedPipeline.from_json(json.loads(files["model.json"])["preprocess"])
    golden = make_golden(files["model.tflite"], read_tflite(files["model.tflite"]), fitted)
    assert golden.input.std() > 4 and np.isin(golden.input, (-128, 127)).mean() < 0.2
    assert (golden.output > -128 + golden.tolerance).sum() >= 2
    pushes = [push_order(SampleSpec.of(x), sample).ravel() for sample in x]
    assert all((golden.noise.window().ravel() == sample).mean() < 0.25 for sample in pushes)


@needs_gcc
def test_the_self_test_allows_a_step_of_rounding(tmp_path, radar):
    files = edited(radar, f"{COMPONENT}/preprocess.c", r"rintf\(", "(column % 2 ? floorf : ceilf)(")
    assert "Self-test passed" in boot(
        tmp_path / "p", files, flags=["-O3", "-ffp-contract=fast", "-march=native"]
    )


@needs_gcc
@pytest.mark.parametrize(
    ("name", "old", "new", "fault"),
    [
        ("preprocess.c", r"\+ zero_point;", "+ zero_point + 2.0f;", "input differs"),
        (
            "preprocess.c",
            r"\+ zero_point;",
            "+ zero_point + (row == 3 && column == 5 ? 4.0f : 0.0f);",
            "input differs",
        ),
        ("preprocess.c", r"value / scale", "value * scale", "input differs"),
        ("preprocess.c", r"\(float\)\*values\+\+", "(float)(values += 1)[channel ? -2 : 0]", "input differs"),
        ("model_data.c", r"84,70,76,51", "84,70,76,52", "not the exported model"),
    ],
    ids=["zero point", "one value", "scale", "I and Q swapped", "model"],
)
def test_the_self_test_finds_a_wrong_build(tmp_path, radar, name, old, new, fault):
    printed = boot(tmp_path / "p", edited(radar, f"{COMPONENT}/{name}", old, new), bytes(10_000))
    assert re.fullmatch(f"Self-test FAILED: .*{fault}.*\n", printed)


@needs_gcc
def test_the_self_test_finds_a_wrong_kernel(tmp_path, radar):
    def shifted(x):
        return run_int8(radar["model.tflite"], np.roll(x, 1, axis=2))

    assert "output differs" in boot(tmp_path / "p", radar, network=shifted)


@needs_gcc
def test_a_file_from_elsewhere_gets_a_project_without_preprocessing(tmp_path):
    model = write_tflite(operator_sample("CONV_2D"), ESP32)
    files = bundle_files(model, ESP32, None)
    x = np.random.default_rng(0).integers(-128, 128, (1, 6, 4, 3), np.int8)
    printed = boot(tmp_path / "p", files, x.tobytes(), SANITIZE)
    assert printed.startswith(f"Self-test passed in 0 ms.\noutput {run_int8(model, x).argmax()} (")
    assert f"{COMPONENT}/preprocess.c" not in files


@pytest.mark.skipif(not shutil.which(RV32[0]), reason="needs a RISC-V compiler")
def test_the_c_compiles_for_rv32_without_warnings(tmp_path, radar):
    compile_sources(tmp_path / "p", radar, *RV32, "-O2", "-c")
    assert (tmp_path / "p" / "preprocess.o").exists()


def test_the_array_is_the_file_and_the_arena_is_as_priced_for_the_chip():
    arenas = {}
    for name in ("esp32", "esp32-s3"):
        _, files = make_bundle(target=Target(device := load_device(name, Path())))
        body = files[f"{COMPONENT}/model_data.c"].split("{")[1]
        assert bytes(map(int, re.findall(r"\d+", body))) == files["model.tflite"]
        arenas[name] = json.loads(files["model.json"])["cost"]["arena_bytes"]
        assert f"#define MODEL_ARENA_BYTES {arenas[name]}\n" in files[f"{COMPONENT}/model.h"]
        assert "alignas(16) uint8_t arena[MODEL_ARENA_BYTES];" in files[f"{COMPONENT}/model.cc"]
        assert f'CONFIG_IDF_TARGET="{device.idf_target}"\n' in files["sdkconfig.defaults"]
        component = YAML(typ="safe").load(files[f"{COMPONENT}/idf_component.yml"])
        assert component["targets"] == [device.idf_target]
        assert component["dependencies"]["espressif/esp-nn"] == "==1.2.3"
        assert component["dependencies"]["espressif/esp-tflite-micro"] == "==1.4.0"
    assert arenas["esp32-s3"] > arenas["esp32"]


def check_resolver(files):
    model = schema.ModelT.InitFromPackedBuf(files["model.tflite"])
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    used = {names[model.operatorCodes[op.opcodeIndex].builtinCode] for op in model.subgraphs[0].operators}
    source = files[f"{COMPONENT}/model.cc"]
    added = re.findall(r"resolver\.Add(\w+)\(\)", source)
    assert sorted(name.upper() for name in added) == sorted(name.replace("_", "") for name in used)
    assert f"MicroMutableOpResolver<{len(used)}>" in source
    return added


def test_the_resolver_has_exactly_the_operators_and_flattening_adds_none(radar):
    assert check_resolver(radar) == ["Conv2D", "FullyConnected", "MaxPool2D", "Softmax"]


def test_the_resolver_of_published_models(shared):
    for name in ("micro_speech_quantized", "kws_ref_model"):
        model = optimize_tflite((shared / "data" / "tflite" / f"{name}.tflite").read_bytes(), ESP32)
        assert "DepthwiseConv2D" in check_resolver(bundle_files(model, ESP32, None))


@given(st.integers(1000, 8 * 1024**2), st.floats(0.1, 1e5))
def test_the_flash_holds_the_model_and_the_watchdog_outlasts_it(size, milliseconds):
    graph = operator_sample("FULLY_CONNECTED")
    cost = price(graph, ESP32).model_copy(update={"flash_bytes": size, "latency_ms": milliseconds})
    board = board_for(graph, ESP32.device, cost, 0)
    assert board.flash_mb in (2, 4, 8, 16) and (board.flash_mb <= 4 or size > ESP32.device.flash)
    assert size + 500_000 < board.app_bytes <= board.flash_mb * 1024**2 - board.app_offset
    assert board.watchdog_seconds is None or milliseconds / 500 < board.watchdog_seconds <= 60


def test_partitions_follow_each_other_within_the_flash(radar):
    rows = [line.split(",") for line in radar["partitions.csv"].splitlines()[1:]]
    end = int(re.search(r"TABLE_OFFSET=(\w+)", radar["sdkconfig.defaults"])[1], 16) + 0x1000
    for _, kind, _, offset, size, _ in rows:
        assert int(offset, 16) >= end and int(offset, 16) % (0x10000 if "app" in kind else 0x1000) == 0
        end = int(offset, 16) + int(size, 16)
    assert f"CONFIG_ESPTOOLPY_FLASHSIZE_{end / 1024**2:g}MB=y" in radar["sdkconfig.defaults"]


def test_an_arena_beyond_static_ram_goes_to_psram(radar):
    large = bundle_files(write_tflite(operator_sample("CONV_2D", (160, 160, 3)), ESP32), ESP32, None)
    assert json.loads(large["model.json"])["cost"]["arena_bytes"] > 160 * 1024
    for files in (large, radar):
        assert ("EXT_RAM_BSS_ATTR uint8_t arena" in files[f"{COMPONENT}/model.cc"]) == (files is large)
        assert ("CONFIG_SPIRAM_ALLOW_BSS_SEG_EXTERNAL_MEMORY=y" in files["sdkconfig.defaults"]) == (
            files is large
        )


def test_the_card_says_how_each_figure_was_obtained(radar):
    card = radar["README.md"]
    assert "| accuracy | 91.0% | 87.5% (95% interval: 80.0% to 93.0%) |" in card
    for key, value in json.loads(radar["model.json"])["cost"].items():
        assert f"| `{key}` | {'' if key == 'latency_ms' else f'{value:,}'}" in card
    assert all(words in card for words in ("An estimate", "run on a board", "stack", "tflite-micro"))
    assert (
        "simulated" not in card
        and "**The data is simulated.**" in make_bundle(simulated=True)[1]["README.md"]
    )


def test_names_reach_only_the_labels_the_card_and_the_manifest(radar):
    plain = make_bundle(classes=tuple("abcdefgh"), experiment="plain")[1]
    assert {name for name in plain if plain[name] != radar[name]} == {
        "README.md",
        "model.json",
        f"{COMPONENT}/predictor.c",
    }
    pages = [MarkdownIt().enable("table").render(files["README.md"]) for files in (plain, radar)]
    assert re.findall("<[^>]*>", pages[0]) == re.findall("<[^>]*>", pages[1])


@given(st.text("ab_*`[]()<>&#;|!\\~:/ é", min_size=1))
def test_markdown_shows_text_as_it_is(text):
    (line,) = MarkdownIt().enable("strikethrough").parseInline(f"a {markdown(text)} b")
    assert [(token.type, token.content) for token in line.children] == [("text", f"a {text} b")]


def test_no_path_of_this_machine_is_in_the_bundle():
    _, files = make_bundle(
        data={"x": "radar/iq", "y": "/home/someone/labels.npy", "group": "../someone/days"}
    )
    assert json.loads(files["model.json"])["data"] == {"x": "radar/iq", "y": "labels.npy", "group": "days"}
    texts = [content for content in files.values() if isinstance(content, str)]
    assert not any(word in text for text in texts for word in ("someone", str(Path(__file__).parents[2])))
