"""A trained network as an FP16 OpenVINO IR.

Version 10 with opset1 alone and no `rt_info` is what the stick's last runtime and today's both load. Maps are
(1, channels, height, width), as the stick computes them; the output has the trained network's own order.
"""

from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from tinypareto.network.architecture import Node
from tinypareto.network.layers import (
    Add,
    AveragePool,
    Concat,
    Conv,
    Dense,
    DepthwiseConv,
    Flatten,
    MaxPool,
    Shape,
    Softmax,
    Weighted,
)
from tinypareto.network.lowering import lower, running_nodes
from tinypareto.network.trained import TrainedNetwork

_TYPES = {"<f2": ("f16", "FP16"), "<i8": ("i64", "I64")}
_CHANNELS_LAST, _FLAT = np.array([0, 2, 3, 1], "<i8"), np.array([1, -1], "<i8")


class _Port(NamedTuple):
    layer: int
    number: int
    shape: Shape
    precision: str


class _Ir:
    def __init__(self) -> None:
        self.net = ElementTree.Element("net", name="model", version="10")
        self._layers = ElementTree.SubElement(self.net, "layers")
        self._edges = ElementTree.SubElement(self.net, "edges")
        self.weights = bytearray(_CHANNELS_LAST.tobytes() + _FLAT.tobytes())

    def add(
        self, kind: str, inputs: list[_Port], result: Shape, precision: str = "FP16", /, **data: Any
    ) -> _Port:
        index = len(self._layers)
        name = {"Parameter": "input"}.get(kind, f"{kind}_{index}")
        layer = ElementTree.SubElement(
            self._layers, "layer", id=str(index), name=name, type=kind, version="opset1"
        )
        if data:
            ElementTree.SubElement(layer, "data", {key: _text(value) for key, value in data.items()})
        if inputs:
            ports = ElementTree.SubElement(layer, "input")
            for number, source in enumerate(inputs):
                _describe(ports, source._replace(number=number))
                ends = {"from-layer": source.layer, "from-port": source.number}
                ends |= {"to-layer": index, "to-port": number}
                ElementTree.SubElement(self._edges, "edge", {key: str(end) for key, end in ends.items()})
        port = _Port(index, len(inputs), result, precision)
        if result:
            _describe(ElementTree.SubElement(layer, "output"), port)
        return port

    def constant(self, values: NDArray[Any], offset: int) -> _Port:
        element, precision = _TYPES[values.dtype.str]
        place = {"offset": offset, "size": values.nbytes}
        return self.add(
            "Const", [], values.shape, precision, element_type=element, shape=values.shape, **place
        )

    def weight(self, values: NDArray[Any]) -> _Port:
        with np.errstate(over="ignore"):
            halves = values.astype("<f2")
        if not np.isfinite(halves).all():
            raise ValueError("training diverged: a weight is beyond the range of FP16")
        port = self.constant(halves, len(self.weights))
        self.weights += halves.tobytes()
        return port

    def flat(self, source: _Port) -> _Port:
        if len(source.shape) == 2:
            return source
        inputs = [source, self.constant(_FLAT, _CHANNELS_LAST.nbytes)]
        return self.add("Reshape", inputs, (1, int(np.prod(source.shape))), special_zero="false")

    def channels_last(self, source: _Port) -> _Port:
        if len(source.shape) == 2:
            return source
        shape = tuple(source.shape[axis] for axis in _CHANNELS_LAST)
        return self.add("Transpose", [source, self.constant(_CHANNELS_LAST, 0)], shape)


def write_ir(trained: TrainedNetwork) -> tuple[bytes, bytes]:
    """The .xml and the .bin. Raises `ValueError` if FP16 cannot hold a weight."""
    architecture, ir = trained.architecture, _Ir()
    graph, shape = lower(architecture), _stick_shape(architecture.input_shape)
    ports = {graph.inputs[0]: ir.add("Parameter", [], shape, element_type="f16", shape=shape)}  # by tensor
    for index, operator in zip(running_nodes(architecture), graph.operators, strict=True):
        node, sources = architecture.nodes[index], [ports[i] for i in operator.inputs if i in ports]
        if isinstance(node.layer, Dense):
            port = _dense(ir, sources[0], trained.kernels[index])
        elif isinstance(node.layer, Conv | DepthwiseConv):
            pads = graph.padding(operator)
            port = _convolution(ir, sources[0], node.layer, node.shape, trained.kernels[index], pads)
        else:
            port = _weightless(ir, sources, node)
        if isinstance(node.layer, Weighted) and graph.operands(operator)[2].data is None:
            bias = trained.biases[index].reshape(1, -1, *[1] * (len(port.shape) - 2))
            port = ir.add("Add", [port, ir.weight(bias)], port.shape, auto_broadcast="numpy")
        ports[operator.output] = _activated(ir, port, getattr(node.layer, "activation", "none"))
    ir.add("Result", [ir.channels_last(ports[graph.outputs[0]])], ())
    ElementTree.indent(ir.net)
    return ElementTree.tostring(ir.net, "utf-8", xml_declaration=True) + b"\n", bytes(ir.weights)


def _dense(ir: _Ir, source: _Port, kernel: NDArray[Any]) -> _Port:
    """The kernel takes the order of a map on the stick, which spares transposing the map."""
    units = kernel.shape[1]
    rows = kernel.reshape(-1, source.shape[1], units).transpose(2, 1, 0).reshape(units, -1)
    inputs = [ir.flat(source), ir.weight(rows)]
    return ir.add("MatMul", inputs, (1, units), transpose_a="false", transpose_b="true")


def _convolution(
    ir: _Ir,
    source: _Port,
    layer: Conv | DepthwiseConv,
    shape: Shape,
    kernel: NDArray[Any],
    pads: tuple[Shape, Shape],
) -> _Port:
    plain = isinstance(layer, Conv)
    weights = kernel.transpose(3, 2, 0, 1) if plain else kernel.transpose(2, 3, 0, 1)[:, None]
    begin, end = zip(*pads, strict=True)
    return ir.add(
        "Convolution" if plain else "GroupConvolution",
        [source, ir.weight(weights)],
        _stick_shape(shape),
        strides=layer.stride,
        dilations=layer.dilation,
        pads_begin=begin,
        pads_end=end,
        auto_pad="explicit",
    )


def _weightless(ir: _Ir, sources: list[_Port], node: Node) -> _Port:
    shape = _stick_shape(node.shape)
    match node.layer:
        case MaxPool(size) | AveragePool(size):
            window = {"kernel": size, "strides": size, "pads_begin": (0, 0), "pads_end": (0, 0)}
            options = {**window, "rounding_type": "floor", "auto_pad": "explicit"}
            if isinstance(node.layer, MaxPool):
                return ir.add("MaxPool", sources, shape, **options)
            return ir.add("AvgPool", sources, shape, **options, **{"exclude-pad": "true"})
        case Add():
            return ir.add("Add", sources, shape, auto_broadcast="numpy")
        case Flatten():
            return ir.flat(ir.channels_last(sources[0]))
        case Concat():
            return ir.add("Concat", sources, shape, axis=1)
        case Softmax():
            return ir.add("SoftMax", sources, shape, axis=1)
    raise TypeError(f"{node.layer} has no operator in the IR")


def _activated(ir: _Ir, port: _Port, activation: str) -> _Port:
    if activation == "relu6":
        return ir.add("Clamp", [port], port.shape, min=0, max=6)
    return ir.add("ReLU", [port], port.shape) if activation == "relu" else port


def _stick_shape(shape: Shape) -> Shape:
    return (1, shape[-1], *shape[:-1])


def _describe(parent: ElementTree.Element, port: _Port) -> None:
    element = ElementTree.SubElement(parent, "port", id=str(port.number), precision=port.precision)
    for length in port.shape:
        ElementTree.SubElement(element, "dim").text = str(length)


def _text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
