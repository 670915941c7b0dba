"""A graph on which LiteRT's reference kernels give the outputs of TFLite Micro.

LiteRT's dense kernel rounds a scaled sum once, where TFLite Micro rounds it twice, so about one output
in a thousand differs by a step. Their convolutions agree, and a dense layer is a 1 x 1 convolution.
"""

from dataclasses import replace

import numpy as np

from tinypareto.network.opgraph import Operator, OpGraph, Tensor


def dense_as_convolution(graph: OpGraph) -> OpGraph:
    """The tensors keep their indices, and new ones follow them."""
    tensors = list(graph.tensors)
    operators = []

    def added(tensor: Tensor) -> int:
        tensors.append(tensor)
        return len(tensors) - 1

    def reshape(source: int, result: int) -> Operator:
        return Operator("RESHAPE", 1, (source,), result, {"newShape": tensors[result].shape})

    for operator in graph.operators:
        if operator.kind != "FULLY_CONNECTED":
            operators.append(operator)
            continue
        source, kernel, *biases = graph.operands(operator)
        units, features = kernel.shape
        rows = source.size // features
        if kernel.scale_count == 1:
            # Here TFLite Micro multiplies the two scales in float32, where a convolution would use double.
            source = replace(source, scales=(float(np.float32(source.scale * kernel.scale)),))
            kernel = replace(kernel, scales=(1.0,))
        zeros = Tensor((units,), "int32", constant=True, scale_count=0, data=bytes(4 * units))
        inputs = (
            added(replace(source, shape=(1, rows, 1, features), constant=False, data=None)),
            added(replace(kernel, shape=(units, 1, 1, features))),
            added(biases[0] if biases else zeros),
        )
        output = added(replace(graph.tensors[operator.output], shape=(1, rows, 1, units)))
        options = {"strideH": 1, "strideW": 1, "fusedActivationFunction": operator.activation}
        convolution = Operator("CONV_2D", 3, inputs, output, options)
        operators += [reshape(operator.inputs[0], inputs[0]), convolution, reshape(output, operator.output)]
    return OpGraph(tuple(tensors), tuple(operators), graph.inputs, graph.outputs)
