"""A local worker: jobs come from the driver on stdin, and outcomes go back on stdout."""

import os
import pickle
import sys
import threading
from queue import SimpleQueue
from typing import Any

from tinypareto.training.runtime import start_tensorflow


def listen(inbox: SimpleQueue[Any]) -> None:
    """The pipe closes however the driver ends, `kill -9` included. The worker ends with it, in mid-job."""
    try:
        while True:
            inbox.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(1)


def main() -> None:
    outbox = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not reach the pipe
    import tinypareto.runners.jobs  # noqa: F401 (so that the two threads never import at the same time)

    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=listen, args=(inbox,), daemon=True).start()
    start_tensorflow()
    from tinypareto.runners.work.execute import execute
    from tinypareto.runners.work.workbench import Workbench

    while True:
        problem, job = inbox.get()
        if problem is not None:
            bench = Workbench(problem)
        pickle.dump(execute(bench, job), outbox)
        outbox.flush()


main()
