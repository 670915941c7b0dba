"""The one description of a network, from which both training and pricing start."""

from dataclasses import dataclass

from tinypareto.network.layers import AveragePool, Input, Layer, MaxPool, Pair, Shape, output_shape


@dataclass(frozen=True)
class Node:
    layer: Layer
    inputs: tuple[int, ...]  # indices of earlier nodes
    shape: Shape


@dataclass(frozen=True)
class Architecture:
    """An immutable graph of layers in running order. The first node is the input and the last the output."""

    nodes: tuple[Node, ...]

    @classmethod
    def start(cls, input_shape: Shape) -> "Architecture":
        return cls((Node(Input(), (), input_shape),))

    @property
    def input_shape(self) -> Shape:
        return self.nodes[0].shape

    @property
    def output_shape(self) -> Shape:
        return self.nodes[-1].shape

    @property
    def last(self) -> int:
        return len(self.nodes) - 1

    def then(self, layer: Layer, *inputs: int) -> "Architecture":
        """This graph with one more layer, fed by the nodes `inputs` or else by the last node."""
        inputs = inputs or (self.last,)
        shape = output_shape(layer, tuple(self.nodes[index].shape for index in inputs))
        return Architecture((*self.nodes, Node(layer, inputs, shape)))

    def stride(self, index: int) -> Pair:
        """How many rows and columns of the input lie between two cells of a node's map."""
        if not index:
            return 1, 1
        layer = self.nodes[index].layer
        own = layer.size if isinstance(layer, MaxPool | AveragePool) else getattr(layer, "stride", (1, 1))
        rows, columns = self.stride(self.nodes[index].inputs[0])
        return rows * own[0], columns * own[1]

    def source_shape(self, node: Node) -> Shape:
        return self.nodes[node.inputs[0]].shape
