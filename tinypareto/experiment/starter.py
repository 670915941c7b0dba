"""A first experiment for some data, and its file with comments."""

import re
from collections.abc import Mapping
from typing import Any

from tinypareto.data.dataset import Dataset
from tinypareto.data.preprocess.grid import name_axes, raw_grid
from tinypareto.objectives.tasks import TASKS
from tinypareto.settings.document import to_yaml

SCHEMA_FILE = "tinypareto.schema.json"
AUDIO_RATE = 4000  # readings a second, from which a signal is taken for a sound
SIDES = (32, 48, 64, 96)  # to which larger images are resized

_COMMENTS = {
    "data": "Paths start at this file. `group` keeps a session or a person on one side of every split;\n"
    "without it, similar samples can flatter the scores. `test` chooses the sealed test set.",
    "task": f"One of: {', '.join(TASKS)}.",
    "space": "The networks to search. A list, or {min, max}, makes any setting a knob.",
    "training": "How samples are varied. `{choose: [...]}` searches a setting that is itself a list.",
    "device": "`search devices` lists the others.",
    "constraints": "The device's limits. Tighten them, or add `macs: 5M` or `latency: 200ms`.",
    "budget": "Wall clock, exports included. Run again to go on.",
}


def task_for(labels: str) -> str:
    return next(name for name, task in TASKS.items() if task.labels == labels)


def usual_handling(dataset: Dataset) -> tuple[list[Any], dict[str, Any]]:
    """The preprocessing and the `training` block that suit such samples."""
    shape, axes = dataset.spec.shape, dataset.spec.axes or ()
    pairs = dataset.spec.complex or "iq" in axes or (not axes and len(shape) > 2 and shape[-1] == 2)
    if pairs and len(shape) > 1 and shape[0] >= shape[1]:
        if dataset.kind == "spans":
            return [{"range_time": {"scans_per_column": [shape[0] // 4, shape[0]]}}], {}
        bins = sorted({min(bins, shape[0]) for bins in (16, 32, 64)})
        return [{"range_doppler": {"clutter_removal": True, "doppler_bins": bins}}], {}
    grid = raw_grid(name_axes(dataset.spec, expects_iq=False, expects_time=False))
    if "time" in axes and grid.columns == 1:
        if (dataset.rate or 0) >= AUDIO_RATE:
            steps = [{"log_mel": {"bands": [16, 32], "normalize": True}}]
            return steps, {"augment": ["shift_vertical", "stretch", "mask_time"]}
        return [], {"augment": {"choose": [[], ["stretch", "noise"]]}}
    if "height" not in axes:
        return [], {}
    # A mirrored digit or letter is another thing, so validation decides.
    training = {"augment": {"choose": [["shift"], ["flip", "shift"]]}}
    if max(grid.rows, grid.columns) <= SIDES[0]:
        return [], training
    return [{"resize": {"size": [side for side in SIDES if side <= max(grid.rows, grid.columns)]}}], training


def commented(values: Mapping[str, Any], summary: str) -> str:
    parts = [f"# yaml-language-server: $schema={SCHEMA_FILE}\n{_comment(summary)}"]
    blocks = re.split(r"^(?=[a-z])", to_yaml(dict(values)), flags=re.MULTILINE)[1:]
    parts += [_comment(_COMMENTS[key]) + block for key, block in zip(values, blocks, strict=True)]
    return "\n".join(parts)


def _comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in text.splitlines())
