"""The time and memory of `search count` on a simulated day: python benchmarks/count_speed.py [CASE...]"""

import json
import os
import subprocess
import sys
from base64 import b64encode
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

DETECTIONS, CAMERAS, PEOPLE, SECONDS, FPS = 200_000, 4, 2000, 12 * 3600, 2
# A vector's length, the frames for which someone stays in view, and the options.
CASES = {
    "128 values": (128, 20, []),
    "1280 values": (1280, 20, []),
    "short tracklets": (1280, 5, []),
    "all look alike": (1280, 20, ["--merge", "2"]),
}


def write_day(file, length, stay):
    rng, frames = np.random.default_rng(0), defaultdict(list)
    looks, passes = rng.normal(size=(PEOPLE, length)), DETECTIONS // stay // PEOPLE
    for who in range(PEOPLE):
        start = int(rng.integers(SECONDS * FPS))
        for _ in range(passes):
            camera, left = int(rng.integers(CAMERAS)), rng.uniform(0, 500)
            for step in range(stay):
                frames[start + step, camera].append((who, round(left + 5 * step, 2)))
            start += stay + int(rng.integers(20, 200))

    def person(who, left):
        vector = looks[who] + 0.5 * rng.normal(size=length)
        values = np.rint(vector * 127 / abs(vector).max()).astype(np.int8)
        return {"box": [left, 100, left + 60, 260], "score": 0.9, "vector": b64encode(values).decode()}

    with file.open("w") as out:
        for (frame, camera), people in sorted(frames.items()):
            record = {"format": 1, "camera": f"c{camera}", "stream": "s", "embedder": "e", "frame": frame}
            record |= {"time": 1.78e9 + frame / FPS, "people": [person(*one) for one in people]}
            print(json.dumps(record), file=out)


def main():
    print("| Case | File | Tracklets | Visitors | CPU time | Peak memory |")
    for name in sys.argv[1:] or CASES:
        length, stay, options = CASES[name]
        with TemporaryDirectory() as folder:
            write_day(file := Path(folder) / "day.jsonl", length, stay)
            command = [
                sys.executable,
                "-c",
                "from tinypareto.cli import main; main()",
                "count",
                file,
                "--json",
            ]
            child = subprocess.Popen(
                [*command, *options], stdout=-1, env=os.environ | {"OMP_NUM_THREADS": "1"}
            )
            (result,) = json.load(child.stdout)["embedders"]
            usage = os.wait4(child.pid, 0)[2]
            print(
                f"| {name} | {file.stat().st_size / 2**20:.0f} MB | {result['tracklets']:,} "
                f"| {result['visitors']:,} | {usage.ru_utime + usage.ru_stime:.0f} s "
                f"| {usage.ru_maxrss / 1024:.0f} MB |"
            )


if __name__ == "__main__":
    main()
