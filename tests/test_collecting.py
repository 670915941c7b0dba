"""The edge program and the receiver as processes, on loopback."""

import http.client
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest

from tests.visits import NOON, lines, person, record
from tinypareto.api.collecting import collect
from tinypareto.api.counting import count
from tinypareto.deploy.ncs2 import edge
from tinypareto.errors import UserError
from tinypareto.tracking.visitors.database import Database
from tinypareto.tracking.visitors.records import MOST_BYTES, read_lines

TOKEN, FRAMES = "a-token-for-these-tests", 120
# In place of two networks: a person stands in each picture that is not black, and looks like its brightness.
PREDICTOR = """
import time
import numpy as np

class Predictor:
    classes = ["person"]

    def __init__(self, folder, device):
        self.task = folder.name

    def image(self, image):
        time.sleep(0.004)
        if self.task == "detection":
            return np.array([[0.9, 2, 2, 12, 14, 0]] if image.max() > 9 else [])
        return np.array([image.mean(), 255.0])
"""


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Site:
    def __init__(self, folder):
        self.folder, self.processes, self.port = folder, [], 0
        self.database = str(folder / "visitors.db")
        shutil.copy(edge.__file__, folder)
        (folder / "predictor.py").write_text(PREDICTOR)
        for name in ("detection", "reidentification", "frames"):
            (folder / name).mkdir()
        for name in ("model.bin", "predictor.json"):
            (folder / "reidentification" / name).write_text(name)
        video = cv2.VideoWriter(str(folder / "video.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (16, 16))
        for number in range(FRAMES):
            image = np.full((16, 16, 3), 20 + number, np.uint8)
            video.write(image)
            cv2.imwrite(str(folder / "frames" / f"{number}.png"), image)
        video.release()

    def start(self, *arguments, **more):
        environment = os.environ | {edge.TOKEN: TOKEN}
        process = subprocess.Popen(
            [sys.executable, *arguments], env=environment, stderr=-1, text=True, **more
        )
        self.processes.append(process)
        return process

    def receiver(self):
        code = f"from tinypareto.api.collecting import collect; collect({self.database!r}, port={self.port})"
        process = self.start("-c", code)
        self.url = process.stderr.readline().split()[-1]
        self.port = urlsplit(self.url).port
        return process

    def edge(self, source, out, *more):
        options = ["--source", source, "--camera", "door", "--out", out, "--fps", "5", *more]
        return self.start("edge.py", "detection", "reidentification", *options, cwd=self.folder)

    def post(self, body, token=TOKEN):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(
                "POST", "/records", body, {"Authorization": f"Bearer {token}"} if token else {}
            )
            response = connection.getresponse()
            return response.status, response.read().decode()

    def stored(self):
        with closing(Database(self.database)) as database:
            return sorted(database.read(0, 1e10), key=lambda one: one.frame)


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    for process in site.processes:
        process.kill()
        process.communicate()


def test_the_receiver_stores_only_sound_records_with_the_token_and_each_once(site):
    site.receiver()
    assert site.url.startswith("http://127.0.0.1:")
    body = lines(record(frame, [person([1, 2])]) for frame in range(3))
    assert [site.post(body, token)[0] for token in (None, "wrong", TOKEN[:-1], "é")] == [401] * 4
    with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=20)) as unsent:
        unsent.request("POST", "/records", headers={"Content-Length": "1000"})
        assert unsent.getresponse().status == 401
    assert site.post(body + "\n" * MOST_BYTES)[0] == 413
    assert site.post(iter([body.encode(), b"\n" * MOST_BYTES]))[0] == 413
    assert site.post(body + lines([record(9, camera="")]))[0] == 422
    assert site.stored() == []
    assert site.post(body * 2) == (200, '{"received":6,"new":3}')
    assert site.post(body + lines([record(0, camera="hall")])) == (200, '{"received":4,"new":1}')
    assert {file.stat().st_mode & 0o777 for file in site.folder.glob("visitors.db*")} == {0o600}
    assert count(site.database).visitors == 1
    later = count(f"sqlite:///{site.database}", since="2026-06-02", until="2026-06-03")
    assert later.visitors == 0 and [camera["silences"][-1]["to"] for camera in later.cameras] == [None, None]


@pytest.mark.parametrize("token", ["", "short"])
def test_the_receiver_does_not_start_without_a_token(tmp_path, monkeypatch, token):
    monkeypatch.setenv(edge.TOKEN, token)
    with pytest.raises(UserError, match="needs a token"):
        collect(tmp_path / "visitors.db", port=0)


def test_killing_either_side_loses_and_duplicates_nothing(site):
    receiver = site.receiver()
    options = "frames", site.url, "--spool-mb", "0.003"
    camera = site.edge(*options)
    until(lambda: len(site.stored()) > 10)
    receiver.kill()
    assert any("Holding" in line for line in camera.stderr)
    camera.kill()
    assert len(site.stored()) < FRAMES / 2
    site.receiver()
    camera = site.edge(*options)
    until(lambda: len(site.stored()) > FRAMES / 2)
    camera.kill()
    camera.wait()
    assert site.edge(*options).wait(60) == 0
    assert [one.frame for one in site.stored()] == list(range(FRAMES))
    assert (site.folder / "door.spool").stat().st_mode & 0o777 == 0o600


def test_a_video_goes_on_where_it_was_killed(site):
    out, whole = site.folder / "out.jsonl", site.folder / "whole.jsonl"
    other = site.edge("video.avi", whole.name)
    for size in (1, 8000):
        camera = site.edge("video.avi", out.name)
        until(lambda size=size: out.exists() and out.stat().st_size > size)
        camera.kill()
        camera.wait()
    assert site.edge("video.avi", out.name).wait(60) == other.wait(60) == 0
    assert out.read_bytes() == whole.read_bytes() and out.stat().st_mode & 0o777 == 0o600
    assert [one.frame for one in read_lines(out, [])] == list(range(FRAMES))


def test_an_append_that_was_cut_anywhere_is_completed(tmp_path):
    old, batch, file = b'{"n":0}\n', b'{"n":1}\n{"n":2}\n', tmp_path / "out.jsonl"
    for cut in range(len(batch) + 1):
        for more in (b"", b'{"n":3}\n'):
            file.write_bytes(old + batch[:cut])
            edge.appender(file)(batch + more)
            assert file.read_bytes() == old + batch + more


def test_an_empty_scene_gives_a_heartbeat_a_minute(site):
    for file in (site.folder / "frames").iterdir():
        cv2.imwrite(str(file), np.zeros((16, 16), np.uint8))
    assert site.edge("frames", "out.jsonl", "--fps", "1", "--start", "2026-05-31T12:00+00:00").wait(60) == 0
    beats = [(one.time, one.people) for one in read_lines(site.folder / "out.jsonl", [])]
    assert beats == [(NOON, []), (NOON + 60, [])]


def test_a_full_spool_keeps_what_it_has_and_serves_one_program(tmp_path):
    spool, batches = edge.Spool(tmp_path / "spool", 250), []
    assert [spool.add(record(frame)) for frame in range(3)] == [True, True, False]
    with pytest.raises(ValueError, match="its own"):
        edge.Spool(tmp_path / "spool", 250)
    spool.forward(batches.append)
    assert [json.loads(line)["frame"] for line in batches[0].splitlines()] == [0, 1]
    assert spool.held == 0 and spool.add(record(3))


def test_the_token_goes_unencrypted_to_loopback_only():
    with pytest.raises(ValueError, match="--allow-http"):
        edge.poster("http://receiver.invalid/records", None, False)


@pytest.mark.parametrize("status", [200, 307])
def test_a_redirect_or_another_server_is_no_delivery(monkeypatch, status):
    paths = []

    class Other(BaseHTTPRequestHandler):
        def do_POST(self):
            paths.append(self.path)
            self.rfile.read(3)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    monkeypatch.setenv(edge.TOKEN, TOKEN)
    with HTTPServer(("127.0.0.1", 0), Other) as server:
        threading.Thread(target=server.handle_request).start()
        with pytest.raises(OSError, match=f"answered {status}"):
            edge.poster(f"http://127.0.0.1:{server.server_port}", None, False)(b"{}\n")
    assert paths == ["/records"]
