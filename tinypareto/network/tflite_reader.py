"""Anyone's int8 .tflite file as an `OpGraph`."""

import struct
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tinypareto.errors import UserError
from tinypareto.network.operators import OPERATORS, PLAN_METADATA
from tinypareto.network.opgraph import ITEM_BYTES, Operator, OpGraph, Tensor
from tinypareto.network.validity import require, require_valid

MAX_TENSORS = 4096
MAX_VALUES = 4_000_000  # scales and zero points, summed over the file
MAX_CONSTANT_BYTES = 256 * 1024**2

_KINDS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_DTYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
# What the converter adds when the batch size is open. TFLite Micro gets the first wrong, with no error.
_OF_A_FREE_BATCH = {"SPACE_TO_BATCH_ND", "REDUCE_PROD"}
_CONVERT = "Convert it with full int8 quantization and a representative data set."


def read_tflite(model: bytes) -> OpGraph:
    if model[4:8] != b"TFL3":
        raise UserError("This is not a .tflite model: it lacks the TFL3 mark. Give the converter's output.")
    try:
        graph = _read(schema.Model.GetRootAs(model), len(model))
        _refuse_float_operators(graph)
        require_valid(graph)
    # The generated accessors check nothing, so a stray offset surfaces as any of these.
    except (struct.error, ValueError, TypeError, IndexError, AttributeError, OverflowError):
        raise UserError("The .tflite model is damaged or cut short. Copy or convert it again.") from None
    return graph


def _read(model: Any, file_bytes: int) -> OpGraph:
    if model.SubgraphsLength() > 1:
        raise UserError(
            f"The model has {model.SubgraphsLength()} subgraphs, and only one is supported. "
            "Convert it with one signature and without loops or branches."
        )
    graph = model.Subgraphs(0)
    counts = (graph.TensorsLength(), graph.OperatorsLength(), graph.InputsLength(), graph.OutputsLength())
    if max(*counts, model.MetadataLength()) > MAX_TENSORS:
        raise UserError(f"The model is damaged, or past the limit of {MAX_TENSORS:,} tensors or operators.")
    operators = [graph.Operators(index) for index in range(graph.OperatorsLength())]
    kinds = [_kind(model, operator) for operator in operators]
    _refuse_unknown_operators(kinds)
    tensors = [graph.Tensors(index) for index in range(graph.TensorsLength())]
    _refuse_excess(model, tensors)
    return OpGraph(
        tuple(_tensor(model, tensor) for tensor in tensors),
        tuple(_operator(model, kind, operator) for kind, operator in zip(kinds, operators, strict=True)),
        _values(graph.InputsAsNumpy()),
        _values(graph.OutputsAsNumpy()),
        file_bytes,
        _plan(model),
    )


def _values(vector: Any) -> tuple[Any, ...]:
    """The accessors give 0 for a vector that is absent."""
    return tuple(vector.tolist()) if isinstance(vector, np.ndarray) else ()


def _kind(model: Any, operator: Any) -> str:
    require(operator.OpcodeIndex() < model.OperatorCodesLength())
    code = model.OperatorCodes(operator.OpcodeIndex())
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    if number == schema.BuiltinOperator.CUSTOM:
        return f"the custom operator {ascii(code.CustomCode()[:60])[1:]}"
    return _KINDS.get(number, f"operator number {number}")


def _refuse_unknown_operators(kinds: list[str]) -> None:
    if unknown := sorted(set(kinds) - OPERATORS.keys()):
        fix = f"Build it from: {', '.join(OPERATORS)}."
        if _OF_A_FREE_BATCH.intersection(unknown):
            fix = "Convert it with the batch size fixed at 1, which usually removes that."
        raise UserError(f"The model uses {', '.join(unknown[:10])}, whose cost is not known. {fix}")


def _refuse_excess(model: Any, tensors: list[Any]) -> None:
    """Tensors may share vectors, so a small file can stand for a huge graph."""
    quantizations = [found for tensor in tensors if (found := tensor.Quantization())]
    values = sum(found.ScaleLength() + found.ZeroPointLength() for found in quantizations)
    constants = sum(model.Buffers(tensor.Buffer()).DataLength() for tensor in tensors)
    if values > MAX_VALUES or constants > MAX_CONSTANT_BYTES:
        raise UserError(
            f"The model is damaged, or past the limit of {MAX_CONSTANT_BYTES // 1024**2} MB of weights "
            f"or {MAX_VALUES:,} scales."
        )


def _tensor(model: Any, tensor: Any) -> Tensor:
    require(tensor.Buffer() < model.BuffersLength() and tensor.ShapeLength() <= 8)
    dtype = _DTYPES.get(tensor.Type(), "unknown")
    if dtype not in ITEM_BYTES:
        raise UserError(f"The model has {dtype} tensors, and only int8 is supported. {_CONVERT}")
    if tensor.IsVariable() or tensor.Sparsity():
        raise UserError("The model has variable or sparse tensors. Convert it without state or sparsity.")
    buffer = model.Buffers(tensor.Buffer())
    data = buffer.DataAsNumpy().tobytes() if buffer.DataLength() else None
    shape, quantization = _values(tensor.ShapeAsNumpy()), tensor.Quantization()
    if not (quantization and quantization.ScaleLength() and quantization.ZeroPointLength()):
        return Tensor(shape, dtype, data is not None, scale_count=0, data=data)
    scales, zero_points = _values(quantization.ScaleAsNumpy()), _values(quantization.ZeroPointAsNumpy())
    if len(zero_points) == 1:
        zero_points *= len(scales)
    # Old converters gave a depthwise bias its kernel's axis.
    axis = quantization.QuantizedDimension() if len(shape) > 1 else 0
    return Tensor(shape, dtype, data is not None, len(scales), axis, scales, zero_points, data)


def _operator(model: Any, kind: str, operator: Any) -> Operator:
    signature = OPERATORS[kind]
    require(signature.least_inputs <= operator.InputsLength() <= signature.most_inputs)
    require(operator.OutputsLength() == 1)
    options = {}
    if signature.options and operator.BuiltinOptionsType() and (table := operator.BuiltinOptions()):
        require(operator.BuiltinOptionsType() == getattr(schema.BuiltinOptions, signature.options))
        defaults = vars(getattr(schema, f"{signature.options}T")())
        for name, value in vars(schema.BuiltinOptionsCreator(operator.BuiltinOptionsType(), table)).items():
            if isinstance(value, np.ndarray):
                require(len(value) <= 8)
                options[name] = _values(value)
            elif value != defaults[name]:
                options[name] = value
    version = model.OperatorCodes(operator.OpcodeIndex()).Version()
    return Operator(kind, version, _values(operator.InputsAsNumpy()), operator.Outputs(0), options)


def _plan(model: Any) -> tuple[int, ...] | None:
    entries = [model.Metadata(index) for index in range(model.MetadataLength())]
    if not (plans := [entry for entry in entries if entry.Name() == PLAN_METADATA]):
        return None
    _version, _subgraph, count, *offsets = _values(
        model.Buffers(plans[-1].Buffer()).DataAsNumpy().view("<i4")
    )
    return tuple(offsets[:count])


def _refuse_float_operators(graph: OpGraph) -> None:
    """Float and uint8 may only be converted, as at the two ends of a model that is int8 within."""
    for operator in graph.operators:
        dtypes = {tensor.dtype for tensor in (*graph.operands(operator), graph.tensors[operator.output])}
        if (other := dtypes & {"float32", "uint8"}) and operator.kind not in ("QUANTIZE", "DEQUANTIZE"):
            raise UserError(f"The model's {operator.kind} works on {min(other)}, not on int8. {_CONVERT}")
