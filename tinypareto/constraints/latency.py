from tinypareto.constraints.device import Device
from tinypareto.network.opgraph import Operator, OpGraph


def operator_ms(graph: OpGraph, operator: Operator, device: Device) -> float:
    instructions = 7.5 * graph.macs(operator) + 60 * graph.tensors[operator.output].size
    if operator.dilation != (1, 1):
        return 5 * instructions * device.reference_cycles_per_instruction / device.mhz / 1000
    return instructions * device.cycles_per_instruction / device.mhz / 1000


def flops_ms(flops: float, device: Device) -> float:
    return flops * device.cycles_per_flop / device.mhz / 1000
