"""Where the benchmarks find public data. None of it is part of the project."""

import gzip
import tempfile
from pathlib import Path

import numpy as np

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


def fashion_mnist(samples=10_000):
    """A `data` block: the first training images of Fashion-MNIST (Zalando), and its 10,000 test images."""

    def read(name, header):
        return np.frombuffer(gzip.decompress((FASHION_MNIST / name).read_bytes()), np.uint8, offset=header)

    path = Path(tempfile.mkdtemp()) / "fashion_mnist.npz"
    np.savez(
        path,
        x=read("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)[:samples],
        y=read("train-labels-idx1-ubyte.gz", 8)[:samples],
        test_x=read("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28),
        test_y=read("t10k-labels-idx1-ubyte.gz", 8),
    )
    return {"path": str(path), "test": {"path": str(path), "x": "test_x", "y": "test_y"}}
