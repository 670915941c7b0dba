"""An `Architecture` as a plain Keras model: the rival in the speed benchmark and the oracle in tests."""

import tf_keras as keras

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Add, AveragePool, Conv, Dense, DepthwiseConv, Dropout, MaxPool, Softmax


def stock_model(architecture: Architecture) -> keras.Model:
    """The weights of node `i` are in the layers named `weights_i` and `norm_i`."""
    values = [keras.Input(architecture.input_shape)]
    for index, node in enumerate(architecture.nodes[1:], start=1):
        x = [values[source] for source in node.inputs] if len(node.inputs) > 1 else values[node.inputs[0]]
        for layer in _keras_layers(index, node.layer, architecture.source_shape(node)):
            x = layer(x)
        values.append(x)
    return keras.Model(values[0], values[-1])


def _keras_layers(index, layer, source):
    layers = keras.layers
    match layer:
        case MaxPool(size):
            return [layers.MaxPooling2D(size)]
        case AveragePool(size) if size == source[:2]:
            return [layers.GlobalAveragePooling2D(keepdims=True)]
        case AveragePool(size):
            return [layers.AveragePooling2D(size)]
        case Dropout(rate):
            return [layers.Dropout(rate)]
        case Softmax():
            return [layers.Softmax()]
        case Add():
            stack = [layers.Add()]
        case Dense():
            stack = [
                layers.Flatten(),
                layers.Dense(layer.units, use_bias=not layer.batch_norm, name=f"weights_{index}"),
            ]
        case Conv() | DepthwiseConv():
            shared = {
                "kernel_size": layer.kernel,
                "strides": layer.stride,
                "dilation_rate": layer.dilation,
                "padding": layer.padding,
                "use_bias": not layer.batch_norm and getattr(layer, "bias", True),
                "name": f"weights_{index}",
            }
            full = isinstance(layer, Conv)
            stack = [layers.Conv2D(layer.filters, **shared) if full else layers.DepthwiseConv2D(**shared)]
    if getattr(layer, "batch_norm", False):
        stack.append(layers.BatchNormalization(momentum=0.9, name=f"norm_{index}"))
    if layer.activation != "none":
        stack.append(layers.ReLU(6 if layer.activation == "relu6" else None))
    return stack
