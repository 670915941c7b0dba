"""When a worker's process should give way to a new one: TensorFlow keeps a little of every network."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from tinypareto.runners.jobs import Lost, Outcome

WARM_JOBS = 20  # after which the data and the libraries are in memory
GROWTH_BYTES = 128 * 1024**2
LEAST_SECONDS = 120.0  # of a process's life, so that starting anew costs a few per cent at most


class Wear:
    """One for each process."""

    def __init__(self) -> None:
        self._born, self._jobs, self._warm_bytes = time.monotonic(), 0, 0
        with suppress(OSError):  # short of memory, Linux then kills this process and spares the driver
            Path("/proc/self/oom_score_adj").write_text("1000")

    def is_spent(self, outcome: Outcome) -> bool:
        """Call it after each job."""
        memory = psutil.Process().memory_info()
        self._jobs, held = self._jobs + 1, memory.rss - getattr(memory, "shared", 0)  # less the mapped data
        if self._jobs <= WARM_JOBS:
            self._warm_bytes = held
        grown = held > self._warm_bytes + GROWTH_BYTES and time.monotonic() - self._born > LEAST_SECONDS
        return grown or isinstance(outcome[0], Lost)
