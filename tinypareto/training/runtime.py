"""Starting TensorFlow. Its settings are read once, so this must run before anything else imports it."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

STDERR = 2


def start_tensorflow(threads: int = 1) -> None:
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.update(
        TF_CPP_MIN_LOG_LEVEL="3",
        TF_FORCE_GPU_ALLOW_GROWTH="true",
        TF_NUM_INTRAOP_THREADS=str(threads),
        TF_NUM_INTEROP_THREADS="1",
        OMP_NUM_THREADS=str(threads),
    )
    with _silenced_stderr():
        import tensorflow as tf

        tf.config.list_physical_devices()
    tf.get_logger().setLevel("ERROR")
    # Tracing sets off full collections, and each would spend 0.2 s on the objects that the import made.
    gc.freeze()


@contextmanager
def _silenced_stderr() -> Iterator[None]:
    """TensorFlow's libraries write notices to the descriptor as they load, before they read the log level."""
    saved = os.dup(STDERR)
    sink = os.open(os.devnull, os.O_WRONLY)
    os.dup2(sink, STDERR)
    try:
        yield
    finally:
        os.dup2(saved, STDERR)
        os.close(saved)
        os.close(sink)
