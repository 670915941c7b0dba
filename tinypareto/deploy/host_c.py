"""Compiled networks, built and run on this machine."""

import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tinypareto.deploy.runtimes import Int8

_MAIN = """#include <stdio.h>
#include "model.h"
int main(void) {
    while (fread(model_input(), MODEL_INPUT_SIZE, 1, stdin)) {
        model_invoke();
        fwrite(model_output(), MODEL_OUTPUT_SIZE, 1, stdout);
    }
    return 0;
}
"""


@cache
def has_compiler() -> bool:
    """A `cc` may be there without the C library's headers, or only to offer its own installation."""
    try:
        _run({"main.c": "#include <stdio.h>\nint main(void) { return 0; }\n"}, b"")
    except (OSError, RuntimeError):
        return False
    return True


def run_compiled(sources: Mapping[str, str], inputs: Int8) -> Int8:
    """A row of outputs for each input. Raises `RuntimeError` on failure."""
    printed = _run({**sources, "main.c": _MAIN}, inputs.tobytes())
    return np.frombuffer(printed, np.int8).reshape(len(inputs), -1)


def _run(sources: Mapping[str, str], given: bytes) -> bytes:
    with TemporaryDirectory() as folder:
        for name, text in sources.items():
            Path(folder, name).write_text(text)
        # Not optimized: for a few inputs, that would take longer than it saves.
        build = ["cc", "-std=c99", "-o", "program", *(name for name in sources if name.endswith(".c"))]
        for command in (build, [str(Path(folder, "program"))]):
            done = subprocess.run(command, cwd=folder, input=given, capture_output=True, check=False)
            if done.returncode:
                said = done.stderr.decode(errors="replace")
                raise RuntimeError(
                    f"{Path(command[0]).name} ended with status {done.returncode}. {said:.300}"
                )
        return done.stdout
