"""A local worker: jobs come from the driver on stdin, and outcomes go back on stdout."""

import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from tinypareto.training.runtime import start_tensorflow


def to_the_end(function: Callable[..., None], *arguments: Any) -> None:
    """Whichever thread fails ends the process, and leaves its cause as the last line of the log."""
    try:
        function(*arguments)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def listen(inbox: SimpleQueue[Any]) -> None:
    """The pipe closes however the driver ends, `kill -9` included. The worker ends with it, in mid-job."""
    while True:
        inbox.put(pickle.load(sys.stdin.buffer))


def main() -> None:
    outbox = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not reach the pipe
    import tinypareto.runners.jobs  # noqa: F401 (so that the two threads never import at the same time)

    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=to_the_end, args=(listen, inbox), daemon=True).start()
    start_tensorflow()
    from tinypareto.runners.work.execute import execute
    from tinypareto.runners.work.wear import Wear
    from tinypareto.runners.work.workbench import Workbench

    wear = Wear()
    while True:
        problem, job = inbox.get()
        if problem is not None:
            bench = Workbench(problem)
        outcome = execute(bench, job)
        pickle.dump((outcome, wear.is_spent(outcome)), outbox)
        outbox.flush()


to_the_end(main)
