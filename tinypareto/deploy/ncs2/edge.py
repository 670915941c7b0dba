"""From a camera to boxes and feature vectors, as JSON lines. No pixel is stored or sent.

    python edge.py DETECTOR EMBEDDER --source 0 --camera door --out https://server:8750/records
    python edge.py DETECTOR EMBEDDER --source hall.mp4 --camera hall --out hall.jsonl --device CPU

This file needs predictor.py beside it, OpenVINO, NumPy and OpenCV, and runs on Python 3.7 and later.
"""

from __future__ import annotations

import argparse
import base64
import hashlib
import http.client
import importlib
import itertools
import json
import logging
import math
import os
import re
import signal
import sqlite3
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

TOKEN = "TINYPARETO_TOKEN"
HEARTBEAT = 60  # seconds
BATCH_BYTES = 256 * 1024
LONGEST_PAUSE = 30  # seconds between two tries
IMAGES = (".bmp", ".jpeg", ".jpg", ".png", ".webp")

log = logging.getLogger("edge")


class Spool:
    """Lines that wait for delivery. A line and its stream's progress are one transaction."""

    def __init__(self, path: Path, most_bytes: float) -> None:
        path.touch(0o600)
        self._lock, self._most_bytes = threading.Lock(), most_bytes
        self._db = sqlite3.connect(str(path), timeout=1, check_same_thread=False)
        try:
            self._db.executescript("""
                PRAGMA locking_mode=EXCLUSIVE; PRAGMA secure_delete=ON; BEGIN EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS lines (id INTEGER PRIMARY KEY, line BLOB);
                CREATE TABLE IF NOT EXISTS progress (stream TEXT PRIMARY KEY, next INTEGER);
                COMMIT;""")
        except sqlite3.Error as error:
            raise ValueError(f"Cannot use the spool {path}: {error}. Give each program its own.") from None
        self.held: int = self._db.execute("SELECT coalesce(sum(length(line)), 0) FROM lines").fetchone()[0]

    def next_frame(self, stream: str) -> int:
        with self._lock:
            return int(dict(self._db.execute("SELECT stream, next FROM progress")).get(stream, 0))

    def add(self, record: dict[str, Any]) -> bool:
        """False if the spool is full."""
        line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
        with self._lock, self._db:
            if self.held and self.held + len(line) > self._most_bytes:
                return False
            self._db.execute("INSERT INTO lines (line) VALUES (?)", [line])
            self._db.execute("REPLACE INTO progress VALUES (?, ?)", [record["stream"], record["frame"] + 1])
            self.held += len(line)
        return True

    def forward(self, deliver: Callable[[bytes], None]) -> None:
        """Deliver the oldest lines, and only then forget them."""
        batch, last = b"", 0
        with self._lock, closing(self._db.execute("SELECT id, line FROM lines ORDER BY id")) as rows:
            for number, line in rows:
                batch, last = batch + line, number
                if len(batch) >= BATCH_BYTES:
                    break
        deliver(batch)
        with self._lock, self._db:
            self._db.execute("DELETE FROM lines WHERE id <= ?", [last])
            self.held -= len(batch)


def keep_forwarding(spool: Spool, deliver: Callable[[bytes], None]) -> None:
    pause = 0.25
    while True:
        try:
            while spool.held:
                spool.forward(deliver)
            pause = 0.25
        except (OSError, ValueError, http.client.HTTPException, sqlite3.Error) as error:
            pause = min(2 * pause, LONGEST_PAUSE)
            log.warning("Holding %d bytes, to try again in %g s: %s", spool.held, pause, error)
        time.sleep(pause)


def appender(path: Path) -> Callable[[bytes], None]:
    def append(batch: bytes) -> None:
        """A kill may have left the batch's beginning in the file. Then only the rest is written."""
        path.touch(0o600)
        with path.open("a+b") as file:
            file.seek(max(file.tell() - len(batch), 0))
            tail = file.read()
            start = tail.rfind(batch[: batch.index(b"\n") + 1])
            written = tail[start if start >= 0 else tail.rfind(b"\n") + 1 :]
            file.write(batch[len(written) :] if batch.startswith(written) else b"\n" + batch)
            file.flush()
            os.fsync(file.fileno())

    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"--out {path} must be a file in a folder that exists, or a URL.")
    return append


def poster(address: str, token_file: Path | None, allow_http: bool) -> Callable[[bytes], None]:
    """http.client follows no redirect and asks no proxy, so the token goes to this host alone."""
    url, kinds = urlsplit(address), {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}
    host, port = url.hostname, url.port or (443 if url.scheme == "https" else 80)
    if url.scheme not in kinds or not host or url.username or url.query:
        raise ValueError("Write --out as https://host:port/records, with no password or query in it.")
    if url.scheme == "http" and not allow_http and not re.fullmatch(r"localhost|::1|127(\.\d+){3}", host):
        raise ValueError(f"Plain HTTP to {host} shows the token to the network. Use https, or --allow-http.")
    token = (token_file.read_text("utf-8-sig", "replace") if token_file else os.getenv(TOKEN, "")).strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise ValueError(f"Put the receiver's token in {TOKEN}, or in a file named by --token-file.")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/jsonl"}

    def post(batch: bytes) -> None:
        with closing(kinds[url.scheme](host, port, timeout=30)) as connection:
            connection.request("POST", url.path.rstrip("/") or "/records", batch, headers)
            response = connection.getresponse()
            answer = response.read(500).decode(errors="replace").replace(token, "...")
        # Any web server may say 200; only a receiver says how many records it has.
        lines = len(batch.splitlines())
        if response.status != 200 or not re.search(rf'"received": ?{lines}\b', answer):
            raise OSError(f"{host} answered {response.status} {answer!r}")

    return post


class Camera:
    """Each start is a new stream, so that frame numbers never repeat."""

    waits = False

    def __init__(self, source: str) -> None:
        import cv2

        self._capture = cv2.VideoCapture(int(source) if source.isdecimal() else source)
        self._capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        self.name = uuid.uuid4().hex

    def frames(self, first: int) -> Iterator[tuple[float, Any]]:
        while self._capture.grab():
            yield time.time(), self._capture.retrieve()[1]
        raise ValueError("The camera gives no picture. Check --source and the cable.")


class Recording:
    """A video or a folder of images. The same files are the same stream, whenever they are read."""

    waits = True

    def __init__(self, path: Path, fps: float | None, start: datetime | None) -> None:
        import cv2

        self._images: list[Path] = []
        if path.is_dir():
            images = (file for file in path.glob("[!.]*") if file.suffix.lower() in IMAGES)
            self._images = sorted(images, key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(20), f.name))
            if not self._images:
                raise ValueError(f"{path} holds no image ({', '.join(IMAGES)}).")
            path, stated, length = self._images[0], 0.0, 0.0
        else:
            self._video = cv2.VideoCapture(str(path))
            if not self._video.isOpened():
                raise ValueError(f"--source {path} is no video, folder or camera number.")
            stated, length = self._video.get(cv2.CAP_PROP_FPS), self._video.get(cv2.CAP_PROP_FRAME_COUNT)
        self._fps, status = fps or stated, path.stat()
        if not self._fps > 0:
            raise ValueError("The source does not state its frames a second. Give them with --fps.")
        self._start = start.timestamp() if start else status.st_mtime - max(length, 0) / self._fps
        if not 0 <= self._start < 9e9:
            raise ValueError("The recording must start between 1970 and 2250. Give its time with --start.")
        self.name = f"{path.resolve()} {status.st_size} {status.st_mtime_ns}"

    def frames(self, first: int) -> Iterator[tuple[float, Any]]:
        for number, image in enumerate(self._pictures(first), first):
            yield self._start + number / self._fps, image

    def _pictures(self, first: int) -> Iterator[Any]:
        import cv2

        if self._images:
            yield from (cv2.imread(str(file)) for file in self._images[first:])
            return
        # Seeking is inexact in many codecs, so the frames before are read and dropped.
        for _ in itertools.islice(iter(self._video.grab, False), first, None):
            yield self._video.retrieve()[1]


def people_in(image: Any, detector: Any, embedder: Any) -> Iterator[dict[str, Any]]:
    wanted = detector.classes.index("person") if "person" in detector.classes else 0
    for score, *box, kind in detector.image(image).tolist():
        if kind != wanted or not np.isfinite([score, *box]).all():
            continue
        left, top, right, bottom = (max(round(edge), 0) for edge in box)
        crop = image[top:bottom, left:right]
        vector = embedder.image(crop) if crop.size else np.zeros(1)
        if 0 < abs(vector).max() < math.inf:
            values = np.rint(vector * (127 / abs(vector).max())).astype(np.int8)
            yield {
                "box": [round(edge, 2) for edge in box],
                "score": round(score, 3),
                "vector": base64.b64encode(values.tobytes()).decode(),
            }


def watch(options: argparse.Namespace, detector: Any, embedder: Any) -> None:
    """Until a recording is read and delivered; for a camera, until it fails."""
    if (detector.task, embedder.task) != ("detection", "reidentification"):
        raise ValueError(f"Name a detector and then an embedder, not {detector.task} and {embedder.task}.")
    if len(detector.classes) > 1 and "person" not in detector.classes:
        raise ValueError(f"The detector's classes are {detector.classes}. One must be called 'person'.")
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", options.camera):
        raise ValueError("--camera must be 1 to 64 of the letters A to Z, digits, '_', '.' and '-'.")
    posts, live = "://" in options.out, re.match(r"\d+$|/dev/|\w+://", options.source)
    deliver = (
        poster(options.out, options.token_file, options.allow_http) if posts else appender(Path(options.out))
    )
    source = Camera(options.source) if live else Recording(Path(options.source), options.fps, options.start)
    model = _digest(b"".join((options.embedder / n).read_bytes() for n in ("model.bin", "predictor.json")))
    stream = _digest(os.fsencode(f"{source.name} {model}"))
    header = {"format": 1, "camera": options.camera, "stream": stream, "embedder": model}
    path = options.spool or Path(f"{options.camera if posts else options.out}.spool")
    spool = Spool(path, options.spool_mb * 1024**2)
    first, beat, warned = spool.next_frame(stream), None, -math.inf
    if first:
        log.info("Going on at frame %d, as %s says.", first, path)
    threading.Thread(target=keep_forwarding, args=(spool, deliver), daemon=True).start()
    for number, (now, image) in enumerate(source.frames(first), first):
        if image is None:
            log.warning("Frame %d cannot be read, and is left out.", number)
            continue
        people = list(people_in(image, detector, embedder))
        if not people and now // HEARTBEAT == beat:
            continue
        beat, record = now // HEARTBEAT, {**header, "frame": number, "time": round(now, 3), "people": people}
        while not spool.add(record):
            if time.monotonic() > warned + HEARTBEAT:
                log.warning("The spool is full: %s.", "waiting" if source.waits else "dropping new records")
                warned = time.monotonic()
            if not source.waits:
                break
            time.sleep(0.1)
    while spool.held:
        time.sleep(0.05)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0], allow_abbrev=False)
    add = parser.add_argument
    add("detector", type=Path, help="a detector's bundle")
    add("embedder", type=Path, help="a re-identification bundle")
    add("--source", required=True, help="a camera's number or URL, a video, or a folder of images")
    add("--camera", required=True, help="this camera's name")
    add("--out", required=True, help="a file to append to, or the receiver's URL")
    add("--device", default="MYRIAD", help="MYRIAD (the default) or CPU")
    add("--fps", type=positive, help="a recording's frames a second; a folder needs it")
    add("--start", type=datetime.fromisoformat, help="a recording's first moment, as 2026-05-31T09:00")
    add("--spool", type=Path, help="where records wait; by default OUT.spool, or CAMERA.spool for a URL")
    add("--spool-mb", type=positive, default=1024, help="how much may wait; by default 1024")
    add("--token-file", type=Path, help=f"holds the receiver's token; by default it is in {TOKEN}")
    add("--allow-http", action="store_true", help="post to another host without encryption")
    return parser.parse_args(arguments)


def main() -> None:
    options = parse_options(sys.argv[1:])
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    load = importlib.import_module("predictor").Predictor
    try:
        watch(options, load(options.detector, options.device), load(options.embedder, options.device))
    except KeyboardInterrupt:
        log.info("Stopped. What waits in the spool is delivered at the next start.")
        sys.exit(130)
    except (OSError, RuntimeError, ValueError, sqlite3.Error) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, ValueError) else 1)


if __name__ == "__main__":
    main()
