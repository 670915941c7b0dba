"""CPU time to price a candidate, to write its file, and to score a sample with each set of kernels.

python -m benchmarks.pricing
"""

import time
from functools import partial
from timeit import Timer

from threadpoolctl import threadpool_limits

from tests.random_networks import random_inputs, random_trained
from tinypareto.constraints.device import builtin_devices
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target
from tinypareto.deploy.interpreter import quantize_input, run_int8
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.runtimes import HAS_MICRO, micro
from tinypareto.deploy.tflite_writer import write_tflite
from tinypareto.network.layers import Dense
from tinypareto.network.lowering import lower
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.search_spaces.tycnn import TyCnn

NETWORKS = {
    "plain": TyCnn(kernel=7, blocks=3, filters=12),
    "separable": TyCnn(kernel=7, blocks=3, filters=12, depthwise=True),
    "small": TyCnn(kernel=3, blocks=2, filters=8),
}
SAMPLES = 300


def milliseconds(job, number=1):
    return min(Timer(job, timer=time.process_time).repeat(3, number)) / number * 1000


def measure(name, architecture):
    targets = [Target(device) for device in builtin_devices()]
    pricing = max(milliseconds(partial(lambda t: price(lower(architecture), t), t), 200) for t in targets)
    trained, target = random_trained(architecture), targets[0]
    writing = milliseconds(lambda: write_tflite(quantize(trained), target), 10)
    model = write_tflite(quantize(trained), target)
    graph = read_tflite(model)
    macs, inputs = price(graph, target).macs, quantize_input(graph, random_inputs(architecture, SAMPLES))
    print(f"{name}: {macs:,} MACs; lower and price {pricing:.2f} ms; quantize and write {writing:.1f} ms")
    runners = {"scoring kernels": partial(run_int8, model)}
    if HAS_MICRO:
        runners["tflite-micro"] = micro(model, graph)
    for kernels, run in runners.items():
        sample = milliseconds(partial(run, inputs)) / SAMPLES
        print(f"  {kernels:13}{sample:6.3f} ms a sample, {sample / macs * 1e6:.3f} ns a MAC")


if __name__ == "__main__":
    with threadpool_limits(1):
        for name, family in NETWORKS.items():
            measure(name, family.body((53, 86, 1)).then(Dense(4)))
