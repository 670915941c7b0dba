"""A network's costs and the device profiles, for a terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from tinypareto.constraints.cost import COSTS, show_cost
from tinypareto.constraints.device import Device
from tinypareto.constraints.sheet import CostSheet
from tinypareto.reports.runtime_words import WORDS
from tinypareto.settings.units import show_bytes


def cost_text(sheet: CostSheet) -> Group:
    layers = _table(["#", "operator", "output"], ["MACs", "weights (B)", "RAM (B)", "ms (est.)"])
    for index, layer in enumerate(sheet.layers):
        figures = [f"{n:,}" for n in (layer.macs, layer.weight_bytes, layer.ram_bytes)] + [
            f"{layer.latency_ms:.2f}"
        ]
        shape, style = "x".join(map(str, layer.shape)), "bold" if index == sheet.peak_layer else None
        layers.add_row(str(index), layer.operator, shape, *figures, style=style)
    parts = {
        "ram": WORDS[sheet.runtime].ram.format(sheet),
        "flash": f"{sheet.flash_bytes:,} B: {WORDS[sheet.runtime].flash}",
        "macs": f"{sheet.macs:,}",
        "latency": "an estimate",
    }
    totals = _table(["cost"], ["total", "limit"])
    totals.add_column("")
    for name, field in COSTS.items():
        limit = show_cost(name, sheet.limits[name]) if name in sheet.limits else ""
        style = "red" if name in sheet.broken else None
        totals.add_row(name, show_cost(name, getattr(sheet, field)), limit, parts[name], style=style)
    over = (
        f"Does not fit {sheet.device}: over the limit on {' and '.join(sheet.broken)}."
        if sheet.broken
        else ""
    )
    faults = " ".join(filter(None, [over, sheet.fault]))
    verdict = Text(faults, "bold red") if faults else Text(f"Fits {sheet.device}.", "bold green")
    peak = f"Layer {sheet.peak_layer} ({sheet.layers[sheet.peak_layer].operator}) sets the peak of RAM."
    return Group(layers, Text(peak), totals, verdict)


def devices_text(devices: Iterable[Device]) -> Group:
    table = _table(["device"], ["MHz", "RAM limit", "at most", "flash limit", "at most"])
    table.add_column("")
    for device in devices:
        sizes = (device.ram, device.max_ram, device.flash, device.max_flash)
        table.add_row(device.name, str(device.mhz), *map(show_bytes, sizes), Text(device.description))
    return Group(
        table, Text("For another board, set 'device:' to a YAML profile that starts with 'base: esp32'.")
    )


def _table(words: list[str], figures: list[str]) -> Table:
    columns = [Column(heading, no_wrap=True) for heading in words]
    columns += [Column(heading, justify="right", no_wrap=True) for heading in figures]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
