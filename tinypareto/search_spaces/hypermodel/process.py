"""The process that holds the user's module and Keras: a line of JSON in, a line out.

The first line names the build function. Each later one holds values of knobs, and is answered with the
knobs that the function read, and the model's configuration or the error.
"""

import json
import os
import sys
import traceback
from collections.abc import Callable
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any


class Builds:
    def __init__(self, folder: str, target: str) -> None:
        module, _, attribute = target.partition(":")
        sys.path.insert(0, folder)
        found: Any = reduce(getattr, attribute.split("."), import_module(module))
        found = found() if isinstance(found, type) else found
        self._build: Callable[[Any], Any] = getattr(found, "build", found)
        self._names: dict[tuple[str, str], str] = {}

    def answer(self, values: dict[str, Any]) -> dict[str, Any]:
        from keras_tuner import HyperParameters

        read: dict[str, Any] = {}
        name_of = self._name

        class Given(HyperParameters):  # type: ignore[misc]
            def _retrieve(self, hp: Any) -> Any:
                if self.is_active(hp) and hp.name not in self.values:
                    self.values[hp.name] = values.get(name := name_of(hp), hp.default)
                    read[name] = _written(hp)
                return super()._retrieve(hp)

        try:
            model = self._build(Given())
            if not hasattr(model, "to_json"):
                return {"read": read, "error": f"it returned {type(model).__name__}, not a Keras model"}
            return {"read": read, "model": json.loads(model.to_json())}
        except Exception as error:
            return {"read": read, "error": _told(error)}

    def _name(self, hp: Any) -> str:
        """Two conditional scopes may each have a knob of one name."""
        key = (hp.name, repr([condition.get_config() for condition in hp.conditions]))
        twins = sum(name == hp.name for name, _ in self._names)
        return self._names.setdefault(key, f"{hp.name}#{twins + 1}" if twins else hp.name)


def _written(hp: Any) -> Any:
    """As a knob is written in an experiment file."""
    kind = type(hp).__name__
    if kind == "Fixed":
        return [hp.value]
    if kind == "Boolean":
        return [False, True]
    if kind == "Choice" or (hp.step and hp.sampling != "linear"):  # there, a step is a factor
        return list(hp.values)
    step = hp.step or (1 if kind == "Int" else None)
    return {"min": hp.min_value, "max": hp.max_value, "step": step, "log": hp.sampling == "log"}


def _told(error: BaseException) -> str:
    """With the last line of the user's own code that it passed."""
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).is_relative_to(Path.cwd())
    ]
    own = [frame for frame in frames if "site-packages" not in frame.filename and frame.filename != __file__]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {' '.join(str(error).split()):.300}{place}"


def serve() -> None:
    with os.fdopen(os.dup(1), "w", buffering=1) as replies:
        os.dup2(2, 1)  # what the module prints is no reply
        folder, target, home = json.loads(sys.stdin.readline())
        os.environ.update(KERAS_HOME=home, MPLCONFIGDIR=home, CUDA_VISIBLE_DEVICES="")
        sys.dont_write_bytecode = True
        try:
            os.chdir(folder)
            builds = Builds(folder, target)
        except (Exception, SystemExit) as error:
            print(json.dumps({"error": _told(error)}), file=replies)
            return
        print("{}", file=replies)
        for values in map(json.loads, sys.stdin):
            print(json.dumps(builds.answer(values)), file=replies)


if __name__ == "__main__":
    serve()
