from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinypareto.errors import UserError
from tinypareto.experiment.edits import overridden
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.settings.document import Document, to_yaml
from tinypareto.settings.knobs import Range, all_values

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))
BASE = "data: {path: a.npz}\ntask: classification\ndevice: esp32\n"


def read(folder, text, **overrides):
    (path := folder / "x.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    document = overridden(Document.read(path), overrides)
    with document.blame():
        return parse_experiment(document)


def test_three_keys_are_enough(tmp_path):
    experiment = read(tmp_path, BASE)
    assert experiment.data.path == tmp_path / "a.npz"
    assert experiment.limits.bounds() == {"ram": 110 * 1024, "flash": 3 * 1024**2}
    assert (experiment.metric, experiment.costs) == ("accuracy", ("macs", "ram"))
    assert [step.kind.name for step in experiment.preprocess] == ["zscore"]


def test_sizes_are_binary_and_counts_decimal(tmp_path):
    text = BASE + "constraints: {ram: 100KB, flash: 0.5 mb, macs: 20M, latency: 500ms}\nbudget: 3min\n"
    experiment = read(tmp_path, text)
    assert experiment.limits.bounds() == {"ram": 102400, "flash": 524288, "macs": 20_000_000, "latency": 500}
    assert experiment.budget.time == 180


def test_lists_ranges_and_choose_make_knobs(tmp_path):
    experiment = read(
        tmp_path,
        BASE + "space: {family: tycnn, kernel: [5, 3, 3], blocks: {min: 1, max: 3}, filters: [8]}\n"
        "training: {learning_rate: {min: 1e-3, max: 1e-1, log: true}, augment: {choose: [[], [flip]]}}\n",
    )
    assert {name: all_values(knob) for name, knob in experiment.space.knobs.items()} == {
        "kernel": (3, 5),
        "blocks": (1, 2, 3),
    }
    assert experiment.training.knobs["training.learning_rate"].at(0.5) == 0.01
    recipe = experiment.training.resolve({"training.learning_rate": 0.01, "training.augment": ["flip"]})
    assert recipe.augment == ("flip",)


def test_a_list_for_a_setting_that_takes_one_is_no_knob(tmp_path):
    assert read(tmp_path, BASE + "training: {augment: [flip, shift]}").training.knobs == {}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("bugdet: 3min", r"line 4 \(bugdet\).*Did you mean 'budget'"),
        ("space:\n  family: tycnn\n  kernal: 3", r"line 6 \(space.kernal\).*Did you mean 'kernel'"),
        ("space:\n  family: tcnn", r"line 5 .*Did you mean 'tycnn'"),
        ("space:\n  kernel: 3", r"line 4 .*'family' is missing"),
        ("space:\n  family: tycnn\n  kernel: [3, 0]", r"line 6 .*0 is not valid.*greater than or equal to 1"),
        ("space:\n  family: tycnn\n  kernel: true", r"line 6 .*no switch"),
        ("space:\n  family: tycnn\n  kernel: []", r"line 6 .*at least one value"),
        ("space:\n  family: tycnn\n  blocks: {min: 4, max: 1}", r"line 6 .*Swap"),
        ("space:\n  family: tycnn\n  blocks: {min: 1, mx: 3}", r"line 6 .*Did you mean 'max'"),
        ("constraints:\n  ram: lots", r"line 5 .*100KB"),
        ("constraints:\n  latency: 500", r"line 5 .*500ms"),
        ("objectives: [acuracy]", r"line 4 .*Did you mean 'accuracy'"),
        ("objectives: [ram, macs]", r"line 4 .*exactly one of accuracy"),
        ("budget: 40", r"line 4 .*\{trials: 40\}"),
        ("budget: soon", r"line 4 .*3min"),
        ("seed: 1\nseed: 2", r"line 5: .*duplicate key"),
        ("space:\n\tfamily: mlp", r"line 5: .*not tabs"),
        ("space:\n  family:\xa0mlp\n  units: 8", r"line 6: .*no-break spaces"),
        ("seed: !!python/object/apply:os.getpid []", r"line 4: not valid YAML"),
        ("seed: " + "[" * 500 + "]" * 500, "limit of 30 levels"),
        ("seed: &a [*a]", "limit of 30 levels"),
        ("#" * 300_000, "larger than 256 KB"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_gives_the_line_and_the_fix(tmp_path, lines, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, BASE + lines)


def test_an_error_in_a_step_gives_its_line(tmp_path):
    text = (
        "task: classification\ndevice: esp32\ndata:\n  path: a.npz\n  preprocess:\n    - zscore: {pre: all}\n"
    )
    with pytest.raises(UserError, match=r"line 6 .*Did you mean 'per'"):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    assert read(tmp_path, BASE.replace("\n", "\r\n").encode(encoding)) == read(tmp_path, BASE)


def test_overrides_reach_into_blocks_and_lists(tmp_path):
    text = BASE.replace("a.npz", "a.npz, preprocess: [{resize: {size: 8}}]")
    experiment = read(tmp_path, text, **{"data.preprocess.0.resize.size": 4, "constraints.macs": "1K"})
    assert (experiment.preprocess[0].resolve({}).size, experiment.limits.macs) == (4, 1000)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_a_resolved_experiment_reads_back_as_itself(tmp_path, example):
    written = parse_experiment(Document.read(example)).written()
    assert read(tmp_path, to_yaml(written)).written() == written


@given(low=st.integers(1, 50), count=st.integers(2, 30), step=st.integers(1, 7), log=st.booleans())
def test_a_range_gives_its_values_and_finds_them_again(low, count, step, log):
    knob = Range(min=low, max=low + (count - 1) * step, step=step, log=log)
    assert all_values(knob) == tuple(range(low, low + count * step, step))
    assert tuple(knob.at(knob.position(value)) for value in all_values(knob)) == all_values(knob)
    assert (knob.at(0), knob.at(1)) == (knob.min, knob.max)


def test_overrides_reach_into_shorthands(tmp_path):
    text = BASE.replace("a.npz", "a.npz, preprocess: [zscore]") + "budget: 3min"
    sets = {"task.class_weights": "none", "budget.trials": 4, "data.preprocess.0.zscore.per": "all"}
    experiment = read(tmp_path, text, **sets, **{"device.mhz": 160})
    assert (experiment.task.resolve({}).class_weights, experiment.preprocess[0].resolve({}).per) == (
        "none",
        "all",
    )
    assert (experiment.budget.time, experiment.budget.trials, experiment.target.device.mhz) == (180, 4, 160)


def test_names_that_look_like_dates_or_numbers_stay_text(tmp_path):
    text = BASE.replace("a.npz", "a.npz, group: g, test: {groups: [1_2, 2024-03-09]}")
    experiment = read(tmp_path, text + "constraints: {macs: 20_000}")
    assert (experiment.data.test.groups, experiment.limits.macs) == (("1_2", "2024-03-09"), 20_000)
    assert read(tmp_path, to_yaml(experiment.written())).data == experiment.data
