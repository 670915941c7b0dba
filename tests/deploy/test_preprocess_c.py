import shutil
import subprocess

import numpy as np
import pytest

from tests.compilers import RV32, SANITIZE, STRICT
from tinypareto.data.dataset import SampleSpec
from tinypareto.data.loading import load_dataset
from tinypareto.data.preprocess import (
    STEPS,
    Crop,
    LogMel,
    Magnitude,
    RangeDoppler,
    RangeTime,
    Resize,
    Spectrogram,
    ZScore,
)
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.data.settings import DataSettings, SimulatorSettings
from tinypareto.data.simulate import room
from tinypareto.deploy.preprocess_c import generate_preprocess, push_order
from tinypareto.errors import UserError

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")

THESIS = RangeDoppler(fft=256, skip_range_bins=12, doppler_bins=86)

# It abandons a window first, so that a faulty reset shows in the first result.
DRIVER = """
#include <stdio.h>
#include "preprocess.h"
static preprocess_value_t values[PREPROCESS_PUSH_VALUES];
static int8_t input[INPUT_SIZE];
int main(void) {
    for (int index = 0; index < PREPROCESS_PUSH_VALUES; index++) values[index] = 99;
    for (int push = 0; push < PREPROCESS_PUSHES - 1; push++) preprocess_push(values, input);
    preprocess_reset();
    for (int push = 1; fread(values, sizeof values, 1, stdin); push++) {
        const bool complete = preprocess_push(values, input);
        if (complete != (push % PREPROCESS_PUSHES == 0)) return 3;
        if (complete) fwrite(input, sizeof input, 1, stdout);
    }
    return 0;
}
"""


def run(folder, *command, stdin=None):
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def write_twin(folder, pipeline, x):
    """Write the C, and return what it should give. The range is narrow, so that both ends saturate."""
    fitted = pipeline.fit(pipeline.prepare(x))
    floats = fitted.apply(x).reshape(len(x), -1)
    low, high = min(0.98 * floats.min(), 0), max(0.98 * floats.max(), 1e-3)
    scale = float(high - low) / 255
    zero_point = round(-128 - float(low) / scale)
    for name, text in generate_preprocess(fitted, scale, zero_point).items():
        (folder / name).write_text(text)
    return np.clip(np.rint(floats / scale) + zero_point, -128, 127)


def static_ram(folder, size="size"):
    rows = [line.split() for line in run(folder, size, "-A", "preprocess.o").decode().splitlines()]
    return sum(int(row[1]) for row in rows if row and row[0].startswith((".data", ".bss", ".sdata", ".sbss")))


def check_twin(folder, x, steps, axes=None, flags=SANITIZE):
    pipeline = Pipeline(SampleSpec.of(x, axes), tuple(steps))
    expected = write_twin(folder, pipeline, x)
    (folder / "main.c").write_text(DRIVER)
    size = f"-DINPUT_SIZE={expected.shape[1]}"
    run(folder, "gcc", *STRICT, *flags, size, "main.c", "preprocess.c", "-lm", "-o", "twin")
    pushes = np.stack([push_order(pipeline.spec, sample) for sample in x])
    got = np.frombuffer(run(folder, "./twin", stdin=pushes.tobytes()), np.int8).reshape(expected.shape)
    assert abs(got - expected).max() <= 1
    assert (got != expected).sum() <= 2 + 0.01 * got.size
    run(folder, "gcc", *STRICT, "-O2", "-c", "preprocess.c")
    assert static_ram(folder) == pipeline.held_bytes
    return pipeline


@pytest.fixture(scope="module")
def cabin():
    return load_dataset(
        DataSettings.parse({"simulate": {"name": "uwb_cabin", "recordings": 20, "sessions": 5}})
    )


@pytest.mark.parametrize("clutter_removal", [False, True])
@pytest.mark.parametrize(("doppler_bins", "keeps_scans"), [(86, False), (256, True)])
def test_simulated_radar(tmp_path, cabin, clutter_removal, doppler_bins, keeps_scans):
    step = THESIS.model_copy(update={"clutter_removal": clutter_removal, "doppler_bins": doppler_bins})
    pipeline = check_twin(tmp_path, cabin.x[:8], [step, ZScore()], cabin.spec.axes)
    assert step.keeps_scans(pipeline.grids[0]) == keeps_scans
    assert pipeline.held_bytes <= 53 * 200 * 2 * 2 + 256 * 8 + 8


@pytest.mark.parametrize("clutter_removal", [False, True])
@pytest.mark.parametrize("doppler_bins", [32, 128])
def test_real_radar_with_strong_clutter(tmp_path, shared, clutter_removal, doppler_bins):
    x = np.load(shared / "data" / "sr250.npz")["iq"][::4]
    step = RangeDoppler(doppler_bins=doppler_bins, clutter_removal=clutter_removal)
    check_twin(tmp_path, x, [step, ZScore()], flags=["-O2"])


@pytest.mark.parametrize("doppler_bins", [8, 64])
@pytest.mark.parametrize("unit", [1e-6, 1.0])
def test_clutter_100_db_above_the_noise(tmp_path, doppler_bins, unit):
    rng = np.random.default_rng(0)
    x = unit * (rng.normal(size=(20, 64, 8, 2)) + 1e5 * rng.normal(size=(20, 1, 8, 2)))
    x[:, :, 3] = 0
    check_twin(tmp_path, x, [RangeDoppler(doppler_bins=doppler_bins, clutter_removal=True), ZScore()])


@pytest.mark.parametrize(
    ("steps", "held"),
    [
        ([RangeTime()], 2388),
        ([Crop(left=9, width=135), RangeTime(scans_per_column=25), Resize(height=50)], 2368),
        ([RangeDoppler(range_stride=2, doppler_bins=43, clutter_removal=True)], 26_352),
    ],
)
def test_simulated_room(tmp_path, steps, held):
    source = room.simulate(SimulatorSettings(name="uwb_room", recordings=20, sessions=20))
    assert check_twin(tmp_path, source.x[:4], [*steps, ZScore()], source.axes).held_bytes == held


@pytest.mark.parametrize("scans_per_column", [1, 7])
@pytest.mark.parametrize("unit", [1e-6, 1.0])
def test_range_time_with_clutter_100_db_above_the_noise(tmp_path, scans_per_column, unit):
    rng = np.random.default_rng(0)
    x = unit * (rng.normal(size=(20, 64, 8, 2)) + 1e5 * rng.normal(size=(20, 1, 8, 2)))
    x[:, :, 3] = 0
    check_twin(tmp_path, x, [RangeTime(scans_per_column=scans_per_column), ZScore()])


def test_images(tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (5, 48, 64, 3), np.uint8)
    assert check_twin(tmp_path, x, [Crop(size=40), ZScore()]).held_bytes == 4
    assert check_twin(tmp_path, x, [Resize(height=20, width=27), ZScore()]).held_bytes == 4 * (1 + 3 + 27 * 3)


def test_vectors_with_very_different_scales(tmp_path):
    x = np.random.default_rng(0).normal(3, 1, (50, 9)) * np.logspace(-8, 8, 9)
    x[:, 4] = 7
    assert check_twin(tmp_path, x, [ZScore()]).held_bytes == 0


def test_no_steps(tmp_path):
    check_twin(tmp_path, np.random.default_rng(0).integers(-99, 99, (5, 6, 7), np.int8), [])


def random_case(rng):
    def side(most):
        return int(rng.integers(1, most + 1))

    lengths = {"time": 3 + side(30), "range": side(9), "antenna": side(3), "iq": 2}
    axes = [str(axis) for axis in rng.permutation(list(lengths)) if axis == "time" or rng.random() < 0.7]
    dtype = rng.choice(
        ["int8", "uint8", "int16", "uint16", "int32", "int64", "float16", "float64", "complex64"]
    )
    if dtype == "complex64":
        axes = [axis for axis in axes if axis != "iq"]
    x = rng.uniform(0, 120, (2, 6, *map(lengths.get, axes)))
    x = (x[0] + 1j * x[1] if dtype == "complex64" else x[0]).astype(dtype)
    crop = Crop(top=side(3) - 1, height=side(20), left=side(2) - 1)
    radar = RangeDoppler(
        fft=[None, 64][side(2) - 1],
        skip_range_bins=side(2) - 1,
        range_stride=side(3),
        doppler_bins=side(16),
        clutter_removal=rng.random() < 0.5,
    )
    timeline = RangeTime(scans_per_column=side(4), clutter_removal=rng.random() < 0.7)
    later = [
        crop,
        Resize(height=side(20), width=side(20)),
        ZScore(per=rng.choice(["all", "channel", "feature"])),
    ]
    steps = [[], [crop, radar], [radar], [Magnitude()], [crop, timeline], [timeline]][side(6) - 1]
    return x, steps + [later[index] for index in rng.permutation(3)[: side(3)]], tuple(axes)


def accepted_cases(seed):
    rng = np.random.default_rng(seed)
    while True:
        x, steps, axes = random_case(rng)
        try:
            _ = Pipeline(SampleSpec.of(x, axes), tuple(steps)).output_shape
        except UserError:
            continue
        yield x, steps, axes


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(s, marks=pytest.mark.slow) for s in range(12, 150))]
)
def test_random_pipelines(tmp_path, seed):
    check_twin(tmp_path, *next(accepted_cases(seed)))


@pytest.mark.skipif(not shutil.which(RV32[0]), reason="needs gcc-riscv64-unknown-elf and picolibc")
def test_compiles_for_rv32_with_the_stated_ram_and_a_small_stack(tmp_path, cabin):
    cases = [(cabin.x, [THESIS, ZScore()], cabin.spec.axes)]
    sound = np.random.default_rng(0).integers(-999, 999, (4, 2000, 1), np.int16)
    spectra = (Spectrogram(), LogMel(rate=8000, coefficients=10, normalize=True))
    cases += [(sound, [step, ZScore()], ("time", "channel")) for step in spectra]
    cases += [next(accepted_cases(seed)) for seed in range(12)]
    assert {step.name for _, steps, _ in cases for step in steps} == set(STEPS)
    for x, steps, axes in cases:
        pipeline = Pipeline(SampleSpec.of(x, axes), tuple(steps))
        write_twin(tmp_path, pipeline, x)
        run(tmp_path, *RV32, *STRICT, "-Os", "-Wstack-usage=256", "-c", "preprocess.c")
        assert static_ram(tmp_path, "riscv64-unknown-elf-size") == pipeline.held_bytes


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_links_into_cplusplus(tmp_path, cabin):
    expected = write_twin(tmp_path, Pipeline(cabin.spec, (THESIS, ZScore())), cabin.x[:2])
    (tmp_path / "main.cc").write_text(DRIVER)
    run(tmp_path, "gcc", *STRICT, "-c", "preprocess.c")
    run(
        tmp_path,
        "g++",
        "-Wall",
        "-Werror",
        f"-DINPUT_SIZE={53 * 86}",
        "main.cc",
        "preprocess.o",
        "-o",
        "twin",
    )
    got = np.frombuffer(run(tmp_path, "./twin", stdin=cabin.x[0].tobytes()), np.int8)
    assert abs(got - expected[0]).max() <= 1


@pytest.mark.parametrize(
    ("shape", "steps", "pushes"),
    [
        ((16, 5, 3, 2), [RangeDoppler()], (16, 30)),
        ((16, 2), [RangeDoppler()], (16, 2)),
        ((16, 2), [Magnitude()], (16, 2)),
        ((3, 16, 5), [RangeDoppler()], (16, 15)),
        ((7,), [ZScore()], (1, 7)),
    ],
)
def test_push_order_needs_no_named_axes(shape, steps, pushes):
    sample = np.arange(np.prod(shape), dtype=np.int16).reshape(shape)
    pipeline = Pipeline(SampleSpec.of(sample[None]), tuple(steps))
    assert push_order(pipeline.spec, sample).shape == pushes
    assert np.array_equal(push_order(pipeline.spec, sample), push_order(pipeline.named_spec, sample))


def test_pushes_are_scans_with_interleaved_iq_whatever_the_stored_order():
    sample = np.array([[1 + 2j, 3 + 4j, 5 + 6j], [7 + 8j, 9 + 10j, 11 + 12j]])
    pushes = push_order(SampleSpec.of(sample[None], ("range", "time")), sample)
    assert pushes.dtype == np.float32
    assert pushes.tolist() == [[1, 2, 7, 8], [3, 4, 9, 10], [5, 6, 11, 12]]
