"""A visitor count, for a terminal."""

from typing import Any

import numpy as np
from rich.console import Group

from tinypareto.reports.terminal import facts, notes
from tinypareto.settings.units import show_seconds

SOURCES = {
    "given": "as given",
    "valley": "from the valley of the distances",
    "no valley": "a guess, since the distances have no valley",
}


def count_text(count: dict[str, Any]) -> Group:
    rows = [("Visitors", f"{count['visitors']:,}")]
    if seconds := [visit["seconds"] for visit in count["visits"]]:
        least, median, most = map(show_seconds, np.percentile(seconds, [0, 50, 100]))
        rows.append(("Visits", f"{len(seconds):,}, of {least} to {most}; the median is {median}"))
    for part in count["embedders"]:
        text = "{detections:,} detections, {tracklets:,} tracklets, {singles_ignored:,} singles left out\n"
        text += "link {link:g} ({how}), join {join:g}, merge {merge:g}"
        how = SOURCES[part["thresholds"]["source"]]
        rows.append((f"Embedder {part['embedder']}", text.format(**part, **part["thresholds"], how=how)))
    if hours := [f"{_short(hour)}  {visitors:5,}" for hour, visitors in count["per_hour"].items()]:
        rows.append(("Per hour", "\n".join(hours)))
    for camera in count["cameras"]:
        silences = [
            f"silent from {_short(gap['from'])} " + (f"to {_short(gap['to'])}" if gap["to"] else "on")
            for gap in camera["silences"]
        ]
        heard = f"last heard {_short(camera['last_heard'])}"
        rows.append((f"Camera {camera['camera']}", "\n".join([heard, *silences])))
    return Group(facts(rows), *notes(count["notes"]))


def _short(stamp: str) -> str:
    return stamp[:16].replace("T", " ")
