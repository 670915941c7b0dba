import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.constraints.targets import PUBLIC_MODELS, S3, public_model
from tests.random_networks import random_trained
from tinypareto.constraints.faults import known_fault
from tinypareto.constraints.paper import paper_costs
from tinypareto.constraints.pricing import price, price_layers
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.tflite_writer import optimize_tflite, pack
from tinypareto.errors import UserError
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Conv, Dense, DepthwiseConv, MaxPool, Softmax
from tinypareto.network.tflite_reader import read_tflite


@pytest.fixture(scope="module")
def model():
    network = Architecture.start((4, 4, 1))
    for layer in (Conv(2, (3, 3)), DepthwiseConv((3, 3)), MaxPool(), Dense(2), Softmax()):
        network = network.then(layer)
    graph = quantize(random_trained(network))
    return pack(graph, [-1] * len(graph.tensors))


def edited(model, edit):
    unpacked, builder = schema.ModelT.InitFromPackedBuf(model, 0), flatbuffers.Builder()
    edit(unpacked)
    builder.Finish(unpacked.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def set_operator(**fields):
    return lambda model: vars(model.operatorCodes[0]).update(fields)


def set_types(dtype):
    return lambda model: [setattr(tensor, "type", dtype) for tensor in model.subgraphs[0].tensors]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (set_operator(builtinCode=schema.BuiltinOperator.TRANSPOSE_CONV), "uses TRANSPOSE_CONV, whose cost"),
        (set_operator(builtinCode=schema.BuiltinOperator.SPACE_TO_BATCH_ND), "SPACE_TO_BATCH_ND.*fixed at 1"),
        (
            set_operator(builtinCode=schema.BuiltinOperator.CUSTOM, customCode="Mine"),
            "custom operator 'Mine'",
        ),
        (set_operator(builtinCode=9999), "operator number 9999"),
        (set_types(schema.TensorType.FLOAT32), "CONV_2D works on float32"),
        (set_types(schema.TensorType.INT16), "int16 tensors"),
        (lambda model: model.subgraphs.append(model.subgraphs[0]), "2 subgraphs"),
        (lambda model: model.subgraphs[0].operators.reverse(), "damaged"),
        (lambda model: model.subgraphs[0].tensors.extend([schema.TensorT()] * 5000), "limit of 4,096"),
    ],
)
def test_what_cannot_be_priced_is_named(model, edit, message):
    with pytest.raises(UserError, match=message):
        read_tflite(edited(model, edit))


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 a Keras archive"])
def test_another_kind_of_file(content):
    with pytest.raises(UserError, match=r"not a \.tflite"):
        read_tflite(content)


def test_a_file_cut_short(model):
    for length in range(8, len(model) - 16, 13):
        with pytest.raises(UserError):
            read_tflite(model[:length])


@pytest.mark.parametrize("trials", [600, pytest.param(20_000, marks=pytest.mark.slow)])
def test_a_damaged_file_is_refused_or_priced(model, trials):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(trials):
        damaged = bytearray(model)
        damaged[rng.integers(len(model))] = rng.choice([0, 1, 255, rng.integers(256)])
        try:
            graph = read_tflite(bytes(damaged))
        except UserError:
            refused += 1
            continue
        assert price(graph, S3).arena_bytes > paper_costs(graph).peak_activations
        assert len(price_layers(graph, S3)) == len(graph.operators)
        assert known_fault(read_tflite(optimize_tflite(bytes(damaged), S3)), S3) == known_fault(graph, S3)
    assert trials / 4 < refused < trials


# LiteRT refuses person_detect, for the axis of its depthwise biases.
@pytest.mark.parametrize("name", [name for name in PUBLIC_MODELS if name != "person_detect"])
def test_tensors_are_read_as_litert_reads_them(shared, name):
    content = public_model(shared, name)
    runtime = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    for tensor, details in zip(read_tflite(content).tensors, runtime.get_tensor_details(), strict=True):
        assert (tensor.shape, tensor.dtype) == (tuple(details["shape"]), details["dtype"].__name__)
        assert tensor.scales == tuple(details["quantization_parameters"]["scales"])
        assert tensor.zero_points == tuple(details["quantization_parameters"]["zero_points"])
        assert not tensor.constant or tensor.data == runtime.get_tensor(details["index"]).tobytes()
