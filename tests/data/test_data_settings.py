import subprocess
import sys
from pathlib import Path

import pytest

from tinypareto.data.settings import DataSettings, ValidationSettings
from tinypareto.errors import UserError


@pytest.mark.parametrize(
    "raw",
    [
        {"simulate": "uwb_cabin"},
        {"simulate": {"name": "uwb_cabin", "recordings": 50, "sessions": 5}, "test": {"groups": 3}},
        {"path": "a.npz", "group": "run", "test": {"groups": [7, "b"]}, "axes": ["time", "range", "iq"]},
        {"path": "a.npz", "classes": {"several": [2, 3], "empty": 0, 1: 1}, "test": {"fraction": 0.3}},
        {"path": "images", "classes": ["dog", True], "test": {"path": "more"}, "color": "gray", "rate": 10},
    ],
)
def test_round_trip(raw):
    settings = DataSettings.parse(raw)
    again = DataSettings.parse(settings.model_dump(mode="json", exclude_none=True))
    assert again == settings
    assert list(again.selection or ()) == list(settings.selection or ())


def test_validation_round_trip():
    for settings in (ValidationSettings(), ValidationSettings(split="blocks", folds=4)):
        assert ValidationSettings.parse(settings.model_dump(mode="json", exclude_none=True)) == settings


def test_paths_start_at_the_experiment(tmp_path):
    settings = DataSettings.parse({"path": "../a.npz", "test": {"path": "~/b.npz"}}).anchored(tmp_path / "x")
    assert (settings.path, settings.test.path) == (tmp_path / "a.npz", Path.home() / "b.npz")
    assert settings.anchored(Path("elsewhere")) == settings


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ({"path": None}, "exactly one of 'path'"),
        ({"simulate": "uwb_cabin"}, "exactly one of 'path'"),
        ({"path": None, "simulate": "uwb"}, "uwb_cabin"),
        ({"path": None, "simulate": {"name": "uwb_cabin", "recordings": 25}}, "Lower 'sessions'"),
        ({"test": "every_group"}, "Write each_group"),
        ({"test": {"fraction": 0.2, "path": "b.npz"}}, "exactly one of 'groups'"),
        ({"test": {"fraction": 20}}, "less than 1"),
        ({"test": {"groups": [1]}, "group": False}, "'group' is false"),
        ({"axes": ["sample", "tiem"]}, "Did you mean 'time'"),
        ({"axes": ["sample", "time", "time"]}, "listed 2 times"),
        ({"classes": []}, "lists no class"),
        ({"classes": {"a": [1, 2], "b": 2}}, "'2' is listed 2 times"),
        ({"classes": {"a": None, "b": 2}}, "not a label"),
    ],
)
def test_refusals(raw, message):
    with pytest.raises(UserError, match=message):
        DataSettings.parse({"path": "a.npz"} | raw)


def test_no_heavy_library_loads_with_the_package():
    modules = ", ".join(f"tinypareto.data.{name}" for name in ("loading", "splits", "preprocess.pipeline"))
    code = f"import sys, {modules}; print(*{{'sklearn', 'scipy', 'PIL', 'tensorflow'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).strip() == b""
