"""The relay: orders come from the driver on stdin, and news goes back on stdout."""

import asyncio
import os
import pickle
import shutil
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

from tinypareto.errors import SearchError, UserError
from tinypareto.runners.cluster.connection import connected

CLOSING_SECONDS = 20  # after which Ray is taken to hang


def leave(home: Path) -> None:
    """At once, since a thread may be waiting for a head that is gone. Ray's processes end with this one."""
    shutil.rmtree(home, ignore_errors=True)
    os._exit(0)


def listen(pipe: IO[bytes], orders: SimpleQueue[Any], home: Path) -> None:
    """The pipe closes however the driver ends, `kill -9` included, and the relay ends with it."""
    try:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                orders.put(pickle.load(pipe))
    finally:
        orders.put(None)
        time.sleep(CLOSING_SECONDS)
        leave(home)


def main() -> None:
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Ray's processes must neither hold the pipes open nor print into them.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    request, orders = pickle.load(inbox), SimpleQueue[Any]()
    # Not in TMPDIR: the path of a socket in there may have 103 characters, of which Ray takes 75.
    home = Path(tempfile.mkdtemp(prefix="tinypareto-", dir="/tmp"))
    threading.Thread(target=listen, args=(inbox, orders, home), daemon=True).start()

    def tell(*news: Any) -> None:
        with suppress(OSError):  # the listener learns that the driver is gone
            pickle.dump(news, outbox)
            outbox.flush()

    try:
        with connected(request.address, home):
            from tinypareto.runners.cluster.relay import Relay

            asyncio.run(Relay(request, tell).serve(orders))
    except (UserError, SearchError) as error:
        tell("failed", error)
    except BaseException:
        traceback.print_exc()
    leave(home)


main()
