"""Records of made-up visitors."""

import json
from base64 import b64encode

import numpy as np

NOON = 1_780_228_800  # 2026-05-31 12:00 UTC


def person(vector, left=0.0):
    values = np.rint(np.array(vector) * 127 / np.abs(vector).max()).astype(np.int8)
    return {"box": [left, 0, left + 15, 40], "score": 0.9, "vector": b64encode(values.tobytes()).decode()}


def record(frame, people=(), camera="door", **more):
    header = {"format": 1, "camera": camera, "stream": "s", "embedder": "e"}
    return header | {"frame": frame, "time": NOON + frame, "people": list(people)} | more


def lines(records):
    return "".join(json.dumps(one) + "\n" for one in records)
