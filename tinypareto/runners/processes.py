"""Processes that serve the driver over their stdin and stdout.

They are plain subprocesses, not `multiprocessing` ones, which would run the user's script again.
"""

import os
import subprocess
import sys
from typing import IO


def start_module(name: str, stderr: IO[bytes] | int) -> subprocess.Popen[bytes]:
    """It has one thread, and finds the modules that this process does."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    return subprocess.Popen(
        [sys.executable, "-P", "-m", name],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | threads | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C is for the driver, which then ends its processes
    )
