import numpy as np
import pytest
from sklearn.datasets import load_digits

from tinypareto.objectives.criterion import Criterion
from tinypareto.training.runtime import start_tensorflow

start_tensorflow()


@pytest.fixture(scope="session")
def cross_entropy():
    import tensorflow as tf

    return Criterion(lambda logits, targets: tf.nn.softmax_cross_entropy_with_logits(targets, logits))


@pytest.fixture(scope="session")
def digits():
    """Training examples, then held-out images and their labels."""
    from tinypareto.training.trainer import Examples

    x, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    x, y = ((x - x.mean()) / x.std()).astype(np.float32).reshape(-1, 8, 8, 1)[order], y[order]
    return (
        Examples(x[:800], np.eye(10, dtype=np.float32)[y[:800]], np.ones(800, np.float32)),
        x[800:],
        y[800:],
    )
