import numpy as np
import pytest
import tensorflow as tf

from tinypareto.network.layers import Conv
from tinypareto.training.convolution import convolve


@pytest.mark.parametrize("padding", ["same", "valid"])
@pytest.mark.parametrize(("kernel", "stride"), [((13, 12), (4, 4)), ((15, 23), (5, 23)), ((2, 3), (1, 6))])
def test_a_long_stride_equals_tensorflows_own_convolution(kernel, stride, padding):
    rng = np.random.default_rng(0)
    x, weights = (
        tf.constant(rng.normal(size=shape), "float32") for shape in ((2, 19, 23, 3), (*kernel, 3, 5))
    )
    expected = tf.nn.conv2d(x, weights, stride, padding.upper())
    np.testing.assert_allclose(
        convolve(x, weights, Conv(5, kernel, stride, padding=padding)), expected, atol=1e-3
    )
