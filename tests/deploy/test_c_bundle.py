"""The bundle of runtime c, built on this machine as ESP-IDF and Arduino would gather its sources."""

import json
import re
import shutil
import subprocess

import pytest
from ruamel.yaml import YAML

import tinypareto
from tests.compilers import SANITIZE, STRICT
from tests.constraints.operator_samples import operator_sample
from tests.deploy.test_bundle import ESP32, HEADERS, NAMES, SENSOR, edited, make_bundle
from tests.deploy.test_decoders import CASES, bundle
from tinypareto.constraints.target import Target
from tinypareto.data.dataset import SampleSpec
from tinypareto.deploy import verify
from tinypareto.deploy.bundle import COMPONENT, bundle_files
from tinypareto.deploy.host_c import has_compiler
from tinypareto.deploy.manifest import Manifest
from tinypareto.deploy.preprocess_c import push_order
from tinypareto.deploy.shipped import Shipped
from tinypareto.deploy.tflite_writer import write_tflite
from tinypareto.errors import UserError
from tinypareto.store.files import write_folder

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs gcc and g++")

C = Target(ESP32.device, "c")
SKETCH = "examples/Predict/Predict.ino"
STUB = r"\(void\)\w+;\n    return false;"
ARDUINO = """
#include <stdio.h>
#include <stdlib.h>
static struct {
    void begin(unsigned long) {}
    void println(const char *text) { puts(text); }
    template <class... T> void printf(const char *format, T... values) { ::printf(format, values...); }
} Serial;
static unsigned long millis() { return 0; }
void setup();
void loop();
int main() {
    setup();
    for (int turn = 0; turn < 1000; turn++) loop();
}
"""


def call(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def build(folder, files, *flags):
    """The objects of the library, which both kinds of project link."""
    mocks = {f"mocks/{name}": text for name, text in (HEADERS | {"Arduino.h": ARDUINO}).items()}
    start = "void app_main(void);\nint main(void) { app_main(); return 0; }\n"
    write_folder(folder, files | mocks | {"start.c": start})
    sources = [f"src/{path.name}" for path in folder.glob("src/*.c")]
    call(folder, "gcc", *STRICT, *flags, "-Isrc", "-c", *sources)
    return [path.name for path in folder.glob("*.o")]


def boot_idf(folder, objects, *flags):
    call(folder, "gcc", *STRICT, *flags, "-Isrc", "-Imocks", "main/main.c", "start.c", *objects, "-lm")
    return call(folder, "./a.out")


def boot_sketch(folder, objects, *flags):
    call(folder, "g++", "-Wall", "-Werror", *flags, "-Isrc", "-Imocks", *objects, "-x", "c++", SKETCH)
    return call(folder, "./a.out")


@pytest.fixture(scope="module")
def radar():
    return make_bundle(target=C, runtime="c")


def test_the_project_and_the_sketch_pass_the_self_test_and_predict_as_python_does(tmp_path, radar):
    x, files = radar
    files = edited(edited(files, "main/main.c", STUB, SENSOR), SKETCH, STUB, SENSOR.replace("values", "into"))
    pushes = b"".join(push_order(SampleSpec.of(x), sample).tobytes() for sample in x)
    objects = build(folder := tmp_path / "p", files | {"sensor": pushes}, *SANITIZE)
    rows = Shipped.read(folder).outputs(x)
    expected = "Self-test passed in 0 ms.\n" + "".join(f"{NAMES[r.argmax()]} ({r.max():.2f})\n" for r in rows)
    assert boot_idf(folder, objects, *SANITIZE).startswith(f"{expected}No sensor data.")
    assert boot_sketch(folder, objects, *SANITIZE) == expected


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_sketch_of_every_task_passes_its_self_test(tmp_path, case):
    files = bundle(case)[1]
    files = bundle_files(files["model.tflite"], C, Manifest.model_validate_json(files["model.json"]))
    assert boot_sketch(tmp_path / "p", build(tmp_path / "p", files)) == "Self-test passed in 0 ms.\n"


def test_the_self_test_notices_other_weights(tmp_path, radar):
    files = edited(radar[1], "model/model_weights.c", r"(_channels\[\d+\] = \{\s+)-?\d+", r"\g<1>900000")
    assert "output differs" in boot_idf(tmp_path / "p", build(tmp_path / "p", files))


def test_the_network_stands_alone_in_its_priced_buffer(tmp_path, radar):
    files = radar[1]
    write_folder(tmp_path / "p", {name: text for name, text in files.items() if name.startswith("model/")})
    call(tmp_path / "p/model", "gcc", "-c", "model.c", "model_weights.c")
    sizes = re.findall(r"(\w+) [bB] ", call(tmp_path / "p/model", "nm", "-S", "model.o", "model_weights.o"))
    cost = json.loads(files["model.json"])["cost"]
    assert [int(size, 16) for size in sizes] == [cost["arena_bytes"]]
    assert cost["ram_bytes"] > cost["arena_bytes"] + cost["preprocess_bytes"]
    assert list(YAML(typ="safe").load(files[f"{COMPONENT}/idf_component.yml"])["dependencies"]) == ["idf"]
    assert not any("tensorflow/" in text for text in files.values() if isinstance(text, str))


def test_a_model_moves_between_the_runtimes_and_keeps_its_own(tmp_path):
    write_folder(tmp_path / "first", files := make_bundle()[1])
    compiled = tinypareto.export(tmp_path / "first", out=tmp_path / "c", runtime="c")
    moved = tinypareto.export(compiled.path, out=tmp_path / "c3", device="esp32-c3")
    back = tinypareto.export(moved.path, out=tmp_path / "back", device="esp32", runtime="tflm")
    assert (compiled.runtime, moved.runtime, back.runtime) == ("c", "c", "tflm")
    assert compiled.cost.ram_bytes < back.cost.ram_bytes
    assert "built and ran that C" in (compiled.path / "README.md").read_text()
    assert all((back.path / name).read_text() == files[name] for name in ("README.md", "main/main.c"))
    with pytest.raises(UserError, match="no runtime of ncs2"):
        tinypareto.export(compiled.path, out=tmp_path / "stick", device="ncs2", runtime="c")


@pytest.fixture
def stranger(tmp_path):
    (path := tmp_path / "any.tflite").write_bytes(write_tflite(operator_sample("CONV_2D", (8, 8, 3)), ESP32))
    return path


def test_c_that_gives_other_outputs_is_not_exported(tmp_path, stranger, monkeypatch):
    compile_c = verify.compile_c
    monkeypatch.setattr(
        verify,
        "compile_c",
        lambda *given: edited(compile_c(*given), "model.c", r"model_invoke\(void\) \{", r"\g<0> return;"),
    )
    with pytest.raises(UserError, match="The compiled C"):
        tinypareto.export(stranger, out=tmp_path / "out", runtime="c")
    assert not (tmp_path / "out").exists()


def test_without_a_compiler_the_card_says_so(tmp_path, stranger, monkeypatch, request):
    monkeypatch.setenv("PATH", str(tmp_path))
    has_compiler.cache_clear()
    request.addfinalizer(has_compiler.cache_clear)
    exported = tinypareto.export(stranger, out=tmp_path / "out", runtime="c")
    assert "no working C compiler" in (exported.path / "README.md").read_text()
