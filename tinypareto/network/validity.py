"""The rules of a well-formed `OpGraph`. The runtimes trust a file, and crash on one that breaks them."""

from math import inf

from tinypareto.network.opgraph import PADDINGS, POOLS, WEIGHTED, Operator, OpGraph, Tensor


def require(condition: object) -> None:
    if not condition:
        raise ValueError("the graph is malformed")


def require_valid(graph: OpGraph) -> None:
    """Raises `ValueError`."""
    for tensor in graph.tensors:
        _require_valid_tensor(tensor)
    ready = {index for index, tensor in enumerate(graph.tensors) if tensor.constant}
    require(graph.operators and graph.inputs and graph.outputs)
    require(all(0 <= index < len(graph.tensors) and index not in ready for index in graph.inputs))
    ready.update(graph.inputs)
    for operator in graph.operators:
        needed = operator.inputs[:2] if operator.inputs[2:] == (-1,) else operator.inputs
        require(ready.issuperset(needed))
        require(0 <= operator.output < len(graph.tensors) and operator.output not in ready)
        ready.add(operator.output)
        if operator.kind in WEIGHTED:
            _require_matching_weights(graph, operator)
        if operator.kind in ("CONV_2D", "DEPTHWISE_CONV_2D", *POOLS):
            _require_matching_window(graph, operator)
    require(ready.issuperset(graph.outputs))
    if graph.file_plan is not None:
        require(len(graph.file_plan) == len(graph.tensors) and min(graph.file_plan) >= -1)


def _require_valid_tensor(tensor: Tensor) -> None:
    require(all(length > 0 for length in tensor.shape) and tensor.nbytes < 2**31)
    require(tensor.data is None or len(tensor.data) == tensor.nbytes)
    require(len(tensor.zero_points) == len(tensor.scales))
    require(all(0 <= scale < inf for scale in tensor.scales))
    if tensor.scale_count > 1:
        require(0 <= tensor.axis < len(tensor.shape) and tensor.shape[tensor.axis] == tensor.scale_count)
    if tensor.dtype == "int8":
        require(tensor.scale_count and all(-128 <= point <= 127 for point in tensor.zero_points))
        require(tensor.constant or tensor.scale > 0)


def _require_matching_weights(graph: OpGraph, operator: Operator) -> None:
    source, kernel, *bias = graph.operands(operator)
    result = graph.tensors[operator.output]
    require(len(kernel.shape) == (2 if operator.kind == "FULLY_CONNECTED" else 4) and result.shape)
    channels = kernel.shape[3 if operator.kind == "DEPTHWISE_CONV_2D" else 0]
    require(result.shape[-1] == channels and all(tensor.size == channels for tensor in bias))
    if operator.kind == "FULLY_CONNECTED":
        require(source.size * channels == result.size * kernel.shape[1])
    elif operator.kind == "CONV_2D":
        require(source.shape and source.shape[-1] % kernel.shape[3] == 0)
    else:
        require(source.shape and channels % source.shape[-1] == 0)


def _require_matching_window(graph: OpGraph, operator: Operator) -> None:
    source, result = graph.tensors[operator.inputs[0]].shape, graph.tensors[operator.output].shape
    window, stride, dilation = graph.window(operator), operator.stride, operator.dilation
    require(len(source) == len(result) == 4 and min(*window, *stride, *dilation) > 0)
    require(max(*window, *stride, *dilation) < 2**15)  # the kernels hold these in 16 bits
    valid = operator.options.get("padding") == PADDINGS["valid"]
    for axis in (0, 1):
        starts = source[axis + 1] - valid * (window[axis] - 1) * dilation[axis]
        require(result[axis + 1] == -(-starts // stride[axis]))
