"""When each activation is in use."""

from tinypareto.network.opgraph import OpGraph


def lifetimes(graph: OpGraph) -> dict[int, tuple[int, int]]:
    """Each activation's first and last step, in the order of the tensors.

    The inputs are filled at step 0, and operator `i` runs at step `i + 1`. A tensor that nothing uses
    stays at step -1, where TFLite Micro still gives it room.
    """
    spans = {index: (-1, -1) for index, tensor in enumerate(graph.tensors) if not tensor.constant}
    for index in graph.inputs:
        spans[index] = (0, 0)
    for step, operator in enumerate(graph.operators, 1):
        spans[operator.output] = (step, step)
        for index in operator.inputs:
            if index in spans:
                spans[index] = (spans[index][0], step)
    for index in graph.outputs:
        if index in spans:
            spans[index] = (spans[index][0], len(graph.operators))
    return spans


def live_bytes(graph: OpGraph) -> list[int]:
    """The bytes of the activations in use while each operator runs."""
    live = [0] * len(graph.operators)
    for index, (first, last) in lifetimes(graph).items():
        for step in range(max(first, 1), last + 1):
            live[step - 1] += graph.tensors[index].nbytes
    return live
