"""Convolutions and pools, each in the form that trains fastest."""

import tensorflow as tf

from tinypareto.network.layers import AveragePool, Conv, DepthwiseConv, MaxPool


def convolve(x: tf.Tensor, kernel: tf.Tensor, layer: Conv | DepthwiseConv) -> tf.Tensor:
    if layer.padding == "same":
        pads = []
        for a in (0, 1):
            size = x.shape[1 + a]
            total = max(
                0,
                (-(-size // layer.stride[a]) - 1) * layer.stride[a]
                + (layer.kernel[a] - 1) * layer.dilation[a]
                + 1
                - size,
            )
            pads.append((total // 2, total - total // 2))
        x = tf.pad(x, [(0, 0), *pads, (0, 0)])
    if isinstance(layer, DepthwiseConv):
        kernel = kernel * tf.eye(x.shape[3])
    return tf.nn.conv2d(x, kernel, layer.stride, "VALID", dilations=layer.dilation)


def pool(x: tf.Tensor, layer: MaxPool | AveragePool) -> tf.Tensor:
    operator = tf.nn.max_pool2d if isinstance(layer, MaxPool) else tf.nn.avg_pool2d
    return operator(x, layer.size, layer.size, "VALID")
