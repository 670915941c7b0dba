"""What reports say differently for each runtime."""

from collections.abc import Iterable
from typing import NamedTuple


class Words(NamedTuple):
    precision: str  # of the exported model
    made: dict[str, str]  # how it got there, by the manifest's `quantization`; "" stands for any other
    arithmetic: str  # of the test, before the name of the kernels
    memory: str  # where RAM is
    ram: str  # its parts; `{0}` is a cost
    flash: str  # what counts as flash
    beside_flash: str  # and what does not
    next_steps: str  # in a bundle's folder; `{0}` is the device


_TFLM = Words(
    precision="int8",
    made={"qat": "Trained with quantization", "": "Quantized after training"},
    arithmetic="with the integer arithmetic of",
    memory="the chip",
    ram="arena {0.arena_bytes:,} B + preprocessing {0.preprocess_bytes:,} B",
    flash="the .tflite file",
    beside_flash="the runtime's code",
    next_steps="idf.py set-target {0.idf_target}\nidf.py flash monitor",
)
WORDS = {
    "tflm": _TFLM,
    "c": _TFLM._replace(
        ram="arena {0.arena_bytes:,} B + stack {0.stack_bytes:,} B + preprocessing {0.preprocess_bytes:,} B",
        flash="the weights and the estimated code",
        beside_flash="the code around the network",
        next_steps=f"{_TFLM.next_steps}\nor copy the folder into Arduino's libraries",
    ),
    "openvino": Words(
        precision="FP16",
        made={"": "Rounded to FP16 after training"},
        arithmetic="run on a PC with",
        memory="the stick's memory",
        ram="the weights, and {0.arena_bytes:,} B of activations, in the stick's memory",
        flash="the IR's weights",
        beside_flash="the runtime's code",
        next_steps="and follow README.md",
    ),
}


def precisions(runtimes: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(WORDS[runtime].precision for runtime in runtimes))
