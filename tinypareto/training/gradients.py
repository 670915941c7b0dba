"""Gradients of our own. `tf.custom_gradient` registers each use for good, and so never frees its graph."""

from collections.abc import Callable, Sequence

import tensorflow as tf


def with_gradients(
    outputs: Sequence[tf.Tensor], inputs: Sequence[tf.Tensor], gradients: Callable[..., Sequence[tf.Tensor]]
) -> Sequence[tf.Tensor]:
    """`outputs`, marked so that in a trace `gradients` maps their gradients to those of `inputs`."""
    if tf.executing_eagerly():
        return outputs
    graph = outputs[0].graph
    with graph.gradient_override_map({"IdentityN": "TinyparetoMarked"}):
        marked = tf.identity_n([*outputs, *inputs])
    graph.add_to_collection(marked[0].op.name, (len(outputs), gradients))
    return marked[: len(outputs)]


@tf.RegisterGradient("TinyparetoMarked")  # type: ignore[untyped-decorator]
def _marked_gradients(operation: tf.Operation, *upstream: tf.Tensor) -> list[tf.Tensor | None]:
    ((outputs, gradients),) = operation.graph.get_collection(operation.name)
    return [*[None] * outputs, *gradients(*upstream[:outputs])]
