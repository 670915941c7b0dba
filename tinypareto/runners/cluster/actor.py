"""A worker on a node. It loads nothing heavy before its versions have been checked."""

import os
import pickle
import platform
import threading
from importlib.metadata import version
from typing import Any

import ray

from tinypareto.training.runtime import start_tensorflow

# Ray itself refuses a node whose Ray or Python differs from the head's.
LIBRARIES = ("tinypareto", "tensorflow", "tensorflow-model-optimization", "numpy")


def versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


class Actor:
    def __init__(self) -> None:
        self._keys: list[str] = []

    def describe(self) -> tuple[str, dict[str, str]]:
        return platform.node(), versions()

    def start(self, threads: int, gpu: bool) -> bool:
        """Whether TensorFlow sees a GPU. Ray shows a worker only the one that it has a share of."""
        if not gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        start_tensorflow(threads)
        import tensorflow as tf
        from threadpoolctl import threadpool_limits

        import tinypareto.runners.work.execute  # noqa: F401 (so that the first job does not pay for it)
        from tinypareto.runners.work.wear import Wear

        self._wear = Wear()
        threadpool_limits(threads)  # Ray loads NumPy before it knows the share
        return bool(tf.config.list_physical_devices("GPU"))

    def live(self) -> None:
        """Never returns, so that its caller learns at once of the death of an idle worker."""
        threading.Event().wait()

    def run(self, keys: list[str], parts: list[Any], job: bytes) -> tuple[bytes, bool]:
        """The outcome, and whether this worker should be replaced."""
        from tinypareto.runners.work.execute import execute
        from tinypareto.runners.work.workbench import Workbench

        if keys != self._keys:
            rest, *arrays = ray.get(parts)
            self._bench, self._keys = Workbench(pickle.loads(rest, buffers=arrays)), keys
        outcome = execute(self._bench, pickle.loads(job))
        return pickle.dumps(outcome), self._wear.is_spent(outcome)
