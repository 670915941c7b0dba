"""The driver's side of a build function: finding its knobs, and building each network once."""

import json
import weakref
from contextlib import suppress
from hashlib import sha256
from subprocess import Popen
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple, cast

import numpy as np

from tinypareto.errors import KeyPath, UserError
from tinypareto.search_spaces.custom.pieces import Custom
from tinypareto.search_spaces.hypermodel.conversion import convert
from tinypareto.search_spaces.hypermodel.graph import UnsupportedError
from tinypareto.search_spaces.networks import BASELINE, FAMILY, Starter
from tinypareto.settings.knobs import Choice, Knob, Params, Range, all_values, choice_of

PATIENCE = 25  # builds in a row that show no new knob, before all count as found
MAX_KNOBS = 100
PROBES = 4  # networks on which a knob must have no effect, to be left out of the search


class Build(NamedTuple):
    read: tuple[str, ...]  # the knobs, in the order in which the function asked for them
    network: Custom | str  # or why there is none


class Builder:
    def __init__(self, folder: str, target: str, key: KeyPath, start: Starter) -> None:
        self._target, self._key = target, key
        self._process, home = start(f"{__package__}.process"), TemporaryDirectory()
        weakref.finalize(self, _end, self._process, home)
        if error := self._ask([folder, target, home.name]).get("error"):
            raise UserError(f"cannot load '{target}' from {folder}: {error}.", key)
        # A function is a tree of decisions: the values read so far settle the next knob, or the result.
        self._tree: dict[tuple[str, ...], str | Build] = {}
        self.knobs: dict[str, Knob] = {}
        self._found: dict[str, Knob] = {}
        seen = self._explore()
        self.ineffective = [name for name in self.knobs if not self._matters(name, seen)]
        self.knobs = {name: knob for name, knob in self.knobs.items() if name not in self.ineffective}
        networks = [build.network.written() for _, build in seen if isinstance(build.network, Custom)]
        self.digest = sha256(repr((self.knobs, networks)).encode()).hexdigest()[:16]

    def build(self, params: Params) -> Build:
        """A knob that `params` lacks has the function's own default."""
        values, path = (
            {name: params[name] for name in self.knobs if name in params},
            cast(tuple[str, ...], ()),
        )
        while isinstance(step := self._tree.get(path), str):
            path = (*path, repr(values.get(step)))
        if step is None:
            step, path = self._built(values), ()
            for name in step.read:
                self._tree[path], path = name, (*path, repr(values.get(name)))
            self._tree[path] = step
        return step

    def _explore(self) -> list[tuple[Params, Build]]:
        """The defaults, every knob at its most and its least, and then draws."""
        rng = np.random.default_rng(0)
        seen: list[tuple[Params, Build]] = []
        quiet = 0
        while quiet < PATIENCE:
            position = {1: 1.0, 2: 1.0, 3: 0.0}.get(len(seen))
            params = {n: k.at(rng.random() if position is None else position) for n, k in self.knobs.items()}
            seen.append((params, self.build(params)))
            found = {name: knob for name, knob in self._found.items() if knob.size > 1}
            quiet, self.knobs = (quiet + 1 if len(found) == len(self.knobs) else 0), found
            if len(found) > MAX_KNOBS:
                raise UserError(f"'{self._target}' has more than {MAX_KNOBS} knobs, the limit.", self._key)
        if not any(isinstance(build.network, Custom) for _, build in seen):
            raise UserError(f"'{self._target}' builds no model: {seen[0][1].network}.", self._key)
        return seen

    def _matters(self, name: str, seen: list[tuple[Params, Build]]) -> bool:
        knob = self.knobs[name]
        values = all_values(knob) if knob.size <= 8 else (knob.at(0), knob.at(1))
        probes = [(p, build) for p, build in seen if name in build.read and isinstance(build.network, Custom)]
        return not probes or any(
            self.build(params | {name: value}) != build
            for params, build in probes[:PROBES]
            for value in values
        )

    def _built(self, values: Params) -> Build:
        reply = self._ask({name.removeprefix("hp:"): value for name, value in values.items()})
        read = {f"hp:{n}" if n in (FAMILY, BASELINE) else n: written for n, written in reply["read"].items()}
        self._found |= {name: _knob(written) for name, written in read.items() if name not in self._found}
        try:
            return Build(tuple(read), reply.get("error") or convert(reply["model"]))
        except UnsupportedError as error:
            raise UserError(f"'{self._target}' {error}", self._key) from None

    def _ask(self, question: object) -> dict[str, Any]:
        questions, replies = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        with suppress(BrokenPipeError):
            questions.write(json.dumps(question).encode() + b"\n")
            questions.flush()
        if not (line := replies.readline()):
            raise UserError(f"the process that ran '{self._target}' died.", self._key)
        return cast(dict[str, Any], json.loads(line))


def _knob(written: Any) -> Knob:
    if isinstance(written, list):
        return choice_of(written)
    return Range(**written) if written["min"] < written["max"] else Choice((written["min"],))


def _end(process: Popen[bytes], home: TemporaryDirectory[str]) -> None:
    process.kill()
    process.communicate()
    home.cleanup()
