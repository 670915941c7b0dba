"""The one description of a network, from which both training and pricing start."""

from dataclasses import dataclass

from tinypareto.network.layers import (
    AveragePool,
    Concat,
    Dropout,
    Input,
    Layer,
    MaxPool,
    Pair,
    Shape,
    Weighted,
    output_shape,
)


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

    @property
    def output_nodes(self) -> tuple[int, ...]:
        """The last node, or else those whose values it lays end to end."""
        node = self.nodes[-1]
        if not isinstance(node.layer, Concat):
            return (self.last,)
        return tuple(self.nodes[flattened].inputs[0] for flattened in node.inputs)

    @property
    def has_weights(self) -> bool:
        return any(isinstance(node.layer, Weighted) for node in self.nodes)

    def without_global_pool(self) -> "Architecture":
        """Less a closing global average and its dropout, for a head that needs the map."""
        end = self.last - isinstance(self.nodes[-1].layer, Dropout)
        node = self.nodes[end]
        pooled = isinstance(node.layer, AveragePool) and node.shape[:2] == (1, 1)
        return Architecture(self.nodes[:end]) if pooled else self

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
