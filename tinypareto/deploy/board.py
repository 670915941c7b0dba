"""What an ESP-IDF project must be told about the board, to hold and run one model."""

from dataclasses import dataclass
from math import ceil

from tinypareto.constraints.cost import Cost
from tinypareto.constraints.device import Chip, builtin_devices
from tinypareto.network.opgraph import OpGraph

# The arena is priced for these releases: their structures and scratch sizes change between releases.
COMPONENTS = {"espressif/esp-tflite-micro": "1.4.0", "espressif/esp-nn": "1.2.3"}

_APP_OFFSET = 0x20000
_CODE_ROOM = 768 * 1024  # for ESP-IDF, the runtime and the application
_STACK_BYTES = 8192
_S3_STACK_A_CHANNEL = 12  # its kernels keep up to three int32 arrays of this length on the stack
_WATCHDOG_SECONDS = (5, 60)  # ESP-IDF's default, and its longest
_WATCHDOG_MARGIN = 4  # latency is an estimate
_WITH_PSRAM = ("esp32", "esp32s3")


@dataclass(frozen=True)
class Board:
    flash_mb: int
    app_offset: int
    app_bytes: int
    stack_bytes: int
    watchdog_seconds: int | None  # None turns it off
    psram: bool  # the arena is too large for the chip's static RAM


def board_for(graph: OpGraph, device: Chip, cost: Cost, table_bytes: int) -> Board:
    """`table_bytes` is the constant data beside the model."""
    needed_mb = ceil((_APP_OFFSET + cost.flash_bytes + table_bytes + _CODE_ROOM) / 1024**2)
    flash_mb = max(2, 1 << (needed_mb - 1).bit_length())
    on_stack = ("FULLY_CONNECTED", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "MEAN")
    widths = [n for op in graph.operators if op.kind in on_stack for n in graph.tensors[op.output].shape[-1:]]
    arrays = _S3_STACK_A_CHANNEL * max(widths, default=0) if device.kernels == "esp32s3" else 0
    seconds = max(_WATCHDOG_SECONDS[0], ceil(_WATCHDOG_MARGIN * cost.latency_ms / 1000))
    static_limits = {chip.idf_target: chip.max_ram for chip in builtin_devices() if isinstance(chip, Chip)}
    return Board(
        flash_mb=flash_mb,
        app_offset=_APP_OFFSET,
        app_bytes=flash_mb * 1024**2 - _APP_OFFSET,
        stack_bytes=_STACK_BYTES + 1024 * ceil((cost.stack_bytes or arrays) / 1024),
        watchdog_seconds=seconds if seconds <= _WATCHDOG_SECONDS[1] else None,
        psram=device.idf_target in _WITH_PSRAM and cost.ram_bytes > static_limits[device.idf_target],
    )
