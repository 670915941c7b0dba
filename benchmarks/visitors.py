"""PETS09-S2L1 from frames to tracks, through the edge program and a receiver on loopback.

    python benchmarks/visitors.py DETECTOR_DIR EMBEDDER_DIR PETS_DIR

The frames are the last fifth, which a search on this sequence seals as its test set. The thresholds are the
defaults of `search count`. Prints the rows of the table in docs/visitors.md.
"""

import argparse
import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import linear_sum_assignment

import tinypareto
from tinypareto.data.readers.mot import frame_rate, read_tracks
from tinypareto.deploy.ncs2 import edge
from tinypareto.deploy.ncs2.predictor import Predictor
from tinypareto.objectives.boxes import overlaps
from tinypareto.tracking.assignment import assign

LEAST_IOU = 0.5
SEARCH = [sys.executable, "-c", "from tinypareto.cli import main; main()"]


class Labelled:
    """In the detector's place: the labelled boxes of one frame after another."""

    task, classes = "detection", ("person",)

    def __init__(self, truth, frames):
        self._boxes = (truth[truth[:, 0] == frame, 2:] for frame in range(frames))

    def image(self, image):
        return np.array([[1, *box, 0] for box in next(self._boxes)])


def tracks_of(arguments, detector, folder):
    """What `search count` makes of the records that a new receiver got. No detector means the bundle's."""
    folder.mkdir()
    database = folder / "visitors.db"
    with subprocess.Popen([*SEARCH, "collect", database, "--port", "0"], stderr=-1, text=True) as receiver:
        try:
            url = receiver.stderr.readline().split()[-1]
            arguments = [*map(str, arguments), "--out", url, "--spool", str(folder / "spool")]
            if detector:
                options = edge.parse_options(arguments)
                edge.watch(options, detector, Predictor(options.embedder, "CPU"))
            else:
                subprocess.run([sys.executable, edge.__file__, *arguments], check=True)
        finally:
            receiver.terminate()
    return next(iter(tinypareto.count(database).tracks), None)


def frame_overlaps(truth, frames, boxes):
    for frame in np.intersect1d(truth[:, 0], frames):
        labelled, found = np.flatnonzero(truth[:, 0] == frame), np.flatnonzero(frames == frame)
        yield labelled, found, overlaps(truth[None, labelled, 2:], boxes[None, found])[0]


def idf1(truth, frames, boxes, labels):
    """Ristani et al. (2016). A detection with a negative label is not reported, and so is a miss."""
    frames, boxes, labels = (column[labels >= 0] for column in (frames, boxes, labels))
    people = np.unique(truth[:, 1], return_inverse=True)[1]
    shared = np.zeros((people.max() + 1, labels.max(initial=0) + 1))
    for labelled, found, iou in frame_overlaps(truth, frames, boxes):
        shared[np.ix_(people[labelled], labels[found])] += iou >= LEAST_IOU
    return 2 * shared[linear_sum_assignment(shared, maximize=True)].sum() / (len(truth) + len(labels))


def scores(truth, tracks):
    found, summary = tracks.found, tracks.summary()
    who = np.full(len(found.frame), -1)
    for labelled, rows, iou in frame_overlaps(truth, found.frame, found.box):
        for column, row in assign(1 - iou, 1 - LEAST_IOU).items():
            who[rows[column]] = truth[labelled[row], 1]
    tallies = [np.bincount(who[(tracks.tracklet == n) & (who >= 0)]) for n in range(summary["tracklets"])]
    purity = sum(tally.max(initial=0) for tally in tallies) / max(sum(map(sum, tallies)), 1)
    return {
        "Boxes": len(who),
        "Boxes on a labelled person": (who >= 0).sum(),
        "Threshold": "{link:g} ({source})".format(**tracks.thresholds),
        "Tracklets": summary["tracklets"],
        "Wrongly merged tracklets": sum(np.count_nonzero(tally) > 1 for tally in tallies),
        "Tracklet purity": f"{purity:.1%}",
        "IDF1 of tracklets": f"{idf1(truth, found.frame, found.box, tracks.tracklet):.1%}",
        "IDF1 of visitors": f"{idf1(truth, found.frame, found.box, tracks.person):.1%}",
        f"Visitors (labelled: {len(set(truth[:, 1]))})": summary["visitors"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("detector", "embedder", "pets"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--frames", type=int, nargs=2, default=(637, 795), help="the first and last, from 1")
    options = parser.parse_args()
    (first, last), labels = options.frames, options.pets / "gt/gt.txt"
    truth = read_tracks(labels)
    truth = truth[(truth[:, 0] >= first) & (truth[:, 0] <= last)] - [first, 0, 0, 0, 0, 0]
    os.environ[edge.TOKEN] = secrets.token_hex(24)
    with TemporaryDirectory() as name:
        folder = Path(name)
        for frame in range(first, last + 1):
            shutil.copy(options.pets / f"img1/{frame:06}.jpg", folder)
        arguments = [options.detector, options.embedder, "--source", folder, "--camera", "pets"]
        arguments += ["--device", "CPU", "--fps", frame_rate(labels)]
        labelled = scores(truth, tracks_of(arguments, Labelled(truth, last - first + 1), folder / "labelled"))
        tracks = tracks_of(arguments, None, folder / "own")
    own = scores(truth, tracks) if tracks else dict.fromkeys(labelled, "no boxes")
    print("| | Labelled boxes | Our detector |\n| --- | --- | --- |")
    for key, value in labelled.items():
        print(f"| {key} | {value} | {own[key]} |")


if __name__ == "__main__":
    main()
