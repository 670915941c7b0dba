"""Building a compiled model, and running it on this machine or on an emulated processor."""

import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.compilers import RV32, SANITIZE, STRICT
from tinypareto.constraints.device import load_device
from tinypareto.deploy.c_runtime.compiler import compile_c

HERE = Path(__file__).parent
DEVICES = {"rv32": load_device("esp32-c3", HERE), "xtensa": load_device("esp32", HERE)}
COMPILERS = {"rv32": RV32, "xtensa": ["xtensa-lx106-elf-gcc"]}
EMULATORS = {"rv32": ["qemu-riscv32"], "xtensa": ["qemu-xtensa", "-cpu", "lx106"]}


class Measured(NamedTuple):
    outputs: np.ndarray
    layer_instructions: list[float]  # a sample, as the next two
    instructions: float
    routine_instructions: float  # in software multiplies and divides, which an ESP32 does not need
    arena_bytes: int
    stack_bytes: int
    weight_bytes: int
    code_bytes: int


def write_sources(graph, processor, folder):
    for name, text in compile_c(graph, DEVICES[processor]).items():
        (folder / name).write_text(text)


def on_host(graph, inputs, processor, folder):
    """Under the sanitizers, with the blocking of `processor`."""
    write_sources(graph, processor, folder)
    (folder / "all.c").write_text(
        f'#include "model.c"\n#include "model_weights.c"\n#include "{HERE}/host.c"\n'
    )
    run(["gcc", "-O0", *STRICT, *SANITIZE, "-I.", "all.c", "-o", "host"], folder)
    return np.frombuffer(run(["./host"], folder, inputs).stdout, np.int8).reshape(-1, *graph.output_shape)


def build_counter(folder):
    run(["gcc", "-O2", "-shared", "-fPIC", HERE / "counter.c", "-o", "counter.so"], folder)
    return folder / "counter.so"


def emulated(graph, inputs, processor, folder, counter, level="-O2"):
    write_sources(graph, processor, folder)
    compiler = COMPILERS[processor]
    # Folding identical functions would count one layer's instructions towards another.
    run([*compiler, level, "-fno-ipa-icf", *STRICT, "-c", "model.c", "model_weights.c"], folder)
    (folder / "flat.ld").write_text(
        "ENTRY(_start) SECTIONS { . = 0x400000; .text : { *(.literal* .text*) } .rodata : { *(.*rodata*) }"
        " . = ALIGN(0x1000); .data : { LONG(0) *(.*data*) } .bss : { *(.*bss*) } }"
    )
    objects = [HERE / "emulated.c", "model.o", "model_weights.o"]
    run([*compiler, "-O2", "-I.", "-nostartfiles", "-Tflat.ld", *objects, "-o", "model"], folder)
    done = run([*EMULATORS[processor], "-plugin", counter, "model"], folder, inputs)
    *counts, routines = (np.array(done.stderr.split(), np.int64) / len(inputs)).tolist()
    tools = compiler[0].removesuffix("gcc")
    code, data, zeroed = map(int, run([f"{tools}size", "model.o"], folder).stdout.split()[6:9])
    symbols = run([f"{tools}nm", "-S", "model_weights.o"], folder).stdout.splitlines()
    return Measured(
        np.frombuffer(done.stdout[:-4], np.int8).reshape(-1, *graph.output_shape),
        counts[1 : len(graph.operators) + 1],
        sum(counts),
        routines,
        data + zeroed,
        int.from_bytes(done.stdout[-4:], "little"),
        sum(int(line.split()[1], 16) for line in symbols),
        code,
    )


def run(command, folder, inputs=b""):
    (folder / "inputs").write_bytes(bytes(inputs))
    with (folder / "inputs").open("rb") as stdin:
        done = subprocess.run(command, cwd=folder, stdin=stdin, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()[:3000]
    return done
