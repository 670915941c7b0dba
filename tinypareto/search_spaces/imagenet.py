"""MobileNetV2's ImageNet weights, as timm publishes them, and a slice of them for any width."""

from collections.abc import Mapping
from math import sqrt
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinypareto.errors import UserError
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Conv
from tinypareto.network.pruning import channel_groups
from tinypareto.search_spaces.mobilenet import HUB, STEM, V2_BLOCKS, MobileNetV2
from tinypareto.training.parameters import NORM_EPSILON, Floats, Layout, Slot, Weights

REPOSITORY, FILE = "timm/mobilenetv2_100.ra_in1k", "model.safetensors"
TIMM_EPSILON = 1e-5
SLICE_GAIN = 0.2  # a slice has much to relearn, and smaller kernels before a batch norm learn faster
KEY = ("space", "weights")

_WHOLE = Layout(MobileNetV2().body((32, 32, 3)))


def load_weights(source: str) -> Weights:
    """For the slots of a whole MobileNetV2 of depth 1."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    path = _downloaded() if source == HUB else Path(source)
    path = path / FILE if path.is_dir() else path
    try:
        weights = _by_slot(load_file(path))
        if all(weights[slot].shape == shape for slot, shape in _WHOLE.shapes.items()):
            return weights
    except (OSError, SafetensorError, TypeError) as error:
        raise UserError(f"Cannot read {path}: {error}. Give '{HUB}', or a folder with {FILE}.", KEY) from None
    except (KeyError, ValueError):
        pass
    raise UserError(f"{path} is not timm's mobilenetv2_100, which is the one that can be read.", KEY)


def sliced(weights: Weights, network: Architecture, layers: int) -> Weights:
    """For the first `layers` weighted layers of `network`: the channels with the largest batch norm scales.

    A wider layer repeats channels, with a little noise that lets the copies part.
    """
    groups, rng = channel_groups(_WHOLE.architecture), np.random.default_rng(0)
    worth = {0: np.ones(3, np.float32)}
    for index in _WHOLE.weighted:
        worth[groups[index]] = worth.get(groups[index], np.float32(0)) + abs(weights[index, "scale"])

    def chosen(index: int) -> NDArray[np.intp]:
        return np.resize(np.argsort(-worth[groups[index]], kind="stable"), network.nodes[index].shape[-1])

    gain = SLICE_GAIN if network.nodes[1].shape[-1] < STEM else 1
    given: dict[Slot, Floats] = {}
    for index in _WHOLE.weighted[:layers]:
        node, kernel, own = network.nodes[index], weights[index, "kernel"], chosen(index)
        if node.inputs == (0,) and network.input_shape[-1] != 3:
            kernel = kernel.mean(axis=2, keepdims=True).repeat(3, axis=2) * 3 / network.input_shape[-1]
        kernel = kernel[:, :, chosen(node.inputs[0])]
        kernel = kernel[..., own] if isinstance(node.layer, Conv) else kernel
        given[index, "kernel"] = (kernel * rng.normal(1, 0.01, kernel.shape) * gain).astype(np.float32)
        given[index, "scale"], given[index, "bias"] = (
            weights[index, "scale"][own],
            weights[index, "bias"][own],
        )
    return given


def _downloaded() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE))
    except Exception as error:  # its HTTP client's errors share no class with its own
        raise UserError(
            f"Cannot download {REPOSITORY} from Hugging Face: {str(error).splitlines()[0]:.120} "
            f"Save its {FILE} in a folder, and name that.",
            KEY,
        ) from None


def _by_slot(stored: Mapping[str, Floats]) -> Weights:
    names, stage, repeat = [("conv_stem", "bn1")], -1, 0
    for number, (filters, _) in enumerate(V2_BLOCKS):
        stage, repeat = (
            (stage, repeat + 1) if number and filters == V2_BLOCKS[number - 1][0] else (stage + 1, 0)
        )
        convolutions = ("pw", "dw", "pwl") if number else ("dw", "pw")
        block = f"blocks.{stage}.{repeat}"
        names += [(f"{block}.conv_{name}", f"{block}.bn{at}") for at, name in enumerate(convolutions, 1)]
    weights: dict[Slot, Floats] = {}
    for index, (convolution, norm) in zip(_WHOLE.weighted, [*names, ("conv_head", "bn2")], strict=True):
        axes = (2, 3, 0, 1) if convolution.endswith("dw") else (2, 3, 1, 0)
        # Larger kernels make our batch norm's epsilon as small as timm's was. They also fine-tune gently.
        weights[index, "kernel"] = stored[f"{convolution}.weight"].transpose(axes) * sqrt(
            NORM_EPSILON / TIMM_EPSILON
        )
        weights[index, "scale"], weights[index, "bias"] = stored[f"{norm}.weight"], stored[f"{norm}.bias"]
    return weights
