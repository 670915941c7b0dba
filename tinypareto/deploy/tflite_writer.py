"""An `OpGraph` as a .tflite file, with no names and no metadata but a memory plan.

`constraints/flash.py` predicts the size, which therefore must not depend on any value: every field
that is set is stored even at its default, and what needs more than 4-byte alignment is written first.
"""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tinypareto.constraints.arena import ALIGNMENT, Arena
from tinypareto.constraints.target import Target
from tinypareto.network.operators import OPERATORS, PLAN_METADATA
from tinypareto.network.opgraph import Operator, OpGraph, Tensor
from tinypareto.network.tflite_reader import read_tflite

_SCHEMA_VERSION = 3
_PLAN_VERSION = 1
_LAST_SHORT_CODE = 127  # operators beyond it do not fit the schema's first, one-byte field


def write_tflite(graph: OpGraph, target: Target) -> bytes:
    """The file, with an offline memory plan if that shrinks the arena on this target."""
    return pack(graph, Arena(graph, target.chip.kernels).better_plan())


def optimize_tflite(model: bytes, target: Target) -> bytes:
    """The same computation in less flash and, where a plan helps, in less RAM."""
    graph = read_tflite(model)
    arena = Arena(graph, target.chip.kernels)
    return pack(graph, min(arena.better_plan(), graph.file_plan, key=arena.head_bytes))


def pack(graph: OpGraph, plan: Sequence[int] | None) -> bytes:
    builder = flatbuffers.Builder(1024 + sum(len(tensor.data or b"") for tensor in graph.tensors))
    builder.ForceDefaults(True)
    # A file that shared equal constants must not grow. Our own keep theirs apart, as they were priced.
    constants = {index: tensor.data for index, tensor in enumerate(graph.tensors) if tensor.data is not None}
    keys = {index: content if graph.file_bytes else index for index, content in constants.items()}
    distinct = {keys[index]: content for index, content in constants.items()}
    numbers = {key: number for number, key in enumerate(distinct, 1)}
    contents = list(distinct.values())
    if plan:
        contents.append(np.array([_PLAN_VERSION, 0, len(plan), *plan], "<i4").tobytes())
    data = [_aligned_bytes(builder, content) for content in contents]
    zero_points = _zero_points(builder, graph.tensors)

    # Buffer 0 is the empty one that all activations name.
    buffers = [_table(builder, "Buffer"), *(_table(builder, "Buffer", Data=vector) for vector in data)]
    tensors = [
        _tensor(builder, tensor, numbers[keys[index]] if tensor.constant else None, zero_points[index])
        for index, tensor in enumerate(graph.tensors)
    ]
    codes = list(dict.fromkeys((operator.kind, operator.version) for operator in graph.operators))
    operators = [_operator(builder, op, codes.index((op.kind, op.version))) for op in graph.operators]
    subgraph = _table(
        builder,
        "SubGraph",
        Tensors=_tables(builder, tensors),
        Inputs=_vector(builder, graph.inputs, "<i4"),
        Outputs=_vector(builder, graph.outputs, "<i4"),
        Operators=_tables(builder, operators),
    )
    metadata = None
    if plan:
        entry = _table(builder, "Metadata", Name=builder.CreateString(PLAN_METADATA), Buffer=len(contents))
        metadata = _tables(builder, [entry])
    model = _table(
        builder,
        "Model",
        Version=_SCHEMA_VERSION,
        OperatorCodes=_tables(builder, [_operator_code(builder, *code) for code in codes]),
        Subgraphs=_tables(builder, [subgraph]),
        Buffers=_tables(builder, buffers),
        Metadata=metadata,
    )
    builder.Finish(model, b"TFL3")
    return bytes(builder.Output())


def _zero_points(builder: Any, tensors: Sequence[Tensor]) -> list[int | None]:
    """Constants share equal vectors. At 8 bytes a channel, these zeros would outweigh small kernels."""
    shared: dict[tuple[int, ...], int] = {}
    vectors: list[int | None] = []
    for tensor in tensors:
        if not tensor.scale_count:
            vectors.append(None)
        elif tensor.constant:
            if tensor.zero_points not in shared:
                shared[tensor.zero_points] = _vector(builder, tensor.zero_points, "<i8")
            vectors.append(shared[tensor.zero_points])
        else:
            vectors.append(_vector(builder, tensor.zero_points, "<i8"))
    return vectors


def _tensor(builder: Any, tensor: Tensor, buffer: int | None, zero_points: int | None) -> int:
    quantization = zero_points and _table(
        builder,
        "QuantizationParameters",
        Scale=_vector(builder, tensor.scales, "<f4"),
        ZeroPoint=zero_points,
        QuantizedDimension=tensor.axis or None,
    )
    return _table(
        builder,
        "Tensor",
        Shape=_vector(builder, tensor.shape, "<i4"),
        Buffer=buffer,
        Quantization=quantization,
        Type=getattr(schema.TensorType, tensor.dtype.upper()),
    )


def _operator(builder: Any, operator: Operator, code: int) -> int:
    options = options_type = None
    if name := OPERATORS[operator.kind].options:
        fields = getattr(schema, f"{name}T")()
        vars(fields).update(operator.options)
        builder.Prep(4, 0)
        options, options_type = fields.Pack(builder), getattr(schema.BuiltinOptions, name)
    return _table(
        builder,
        "Operator",
        OpcodeIndex=code,
        Inputs=_vector(builder, operator.inputs, "<i4"),
        Outputs=_vector(builder, [operator.output], "<i4"),
        BuiltinOptions=options,
        BuiltinOptionsType=options_type,
    )


def _operator_code(builder: Any, kind: str, version: int) -> int:
    code = getattr(schema.BuiltinOperator, kind)
    short = min(code, _LAST_SHORT_CODE)
    return _table(builder, "OperatorCode", BuiltinCode=code, Version=version, DeprecatedBuiltinCode=short)


def _table(builder: Any, name: str, /, **fields: int | None) -> int:
    builder.Prep(4, 0)
    getattr(schema, f"{name}Start")(builder)
    for field, value in fields.items():
        if value is not None:
            getattr(schema, f"{name}Add{field}")(builder, value)
    return getattr(schema, f"{name}End")(builder)


def _tables(builder: Any, tables: Sequence[int]) -> int:
    builder.StartVector(4, len(tables), 4)
    for table in reversed(tables):
        builder.PrependUOffsetTRelative(table)
    return builder.EndVector()


def _vector(builder: Any, values: Sequence[float], dtype: str) -> int:
    return builder.CreateNumpyVector(np.array(values, dtype))


def _aligned_bytes(builder: Any, content: bytes) -> int:
    """The S3's vector loads want kernels on a 16-byte boundary."""
    builder.Prep(ALIGNMENT, len(content))
    return builder.CreateByteVector(content)
