"""The layers that turn a body's maps into each anchor's outputs."""

from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import (
    AveragePool,
    Concat,
    Conv,
    DepthwiseConv,
    Flatten,
    InvalidArchitectureError,
)

EXTRA_WIDTHS = (1 / 2, 1 / 4, 1 / 4, 1 / 8)  # of SSD's further maps, as shares of the body's last one
LINEAR_SIDE, LINEAR_CELLS = 32, 8  # of the linear detector's input and output, along the shorter side


def with_heat_map(body: Architecture, outputs: int) -> Architecture:
    return body.then(Conv(outputs, (1, 1), activation="none"))


def with_sliding_filter(body: Architecture, outputs: int) -> Architecture:
    """The linear detector."""
    if (pool := min(body.output_shape[:2]) // LINEAR_SIDE) > 1:
        body = body.then(AveragePool((pool, pool)))
    cell = -(-min(body.output_shape[:2]) // LINEAR_CELLS)
    rows, columns = (
        3 * cell + -side % cell % 2 for side in body.output_shape[:2]
    )  # padded evenly, for the S3
    return body.then(Conv(outputs, (rows, columns), (cell, cell), activation="none"))


def with_ssd(body: Architecture, outputs: int, levels: int, *, lite: bool) -> Architecture:
    """It predicts from the body's two coarsest maps, and then from further ones, each half as large."""
    last_of_size = {node.shape[:2]: index for index, node in enumerate(body.nodes) if index}
    network, maps = body, list(last_of_size.values())[-min(levels, 2) :]
    for share in EXTRA_WIDTHS[: levels - len(maps)]:
        if network.output_shape[:2] == (1, 1):
            break
        width = max(8, 8 * round(share * body.output_shape[-1] / 8))
        network = network.then(Conv(width // 2, (1, 1), batch_norm=True, activation="relu6"))
        network = _convolved(
            network, network.last, Conv(width, (3, 3), (2, 2), batch_norm=True, activation="relu6"), lite
        )
        maps.append(network.last)
    ends = []
    for index in maps:
        network = _convolved(network, index, Conv(outputs, (3, 3), activation="none"), lite)
        network = network.then(Flatten()) if len(maps) > 1 else network
        ends.append(network.last)
    return network.then(Concat(), *ends) if len(maps) > 1 else network


def require_maps(body: Architecture) -> None:
    if len(body.output_shape) != 3:
        raise InvalidArchitectureError("detection needs images, and a family that keeps a map, such as tycnn")


def _convolved(network: Architecture, source: int, layer: Conv, separable: bool) -> Architecture:
    if not separable:
        return network.then(layer, source)
    spatial = DepthwiseConv(layer.kernel, layer.stride, batch_norm=True, activation="relu6")
    mixing = Conv(layer.filters, (1, 1), batch_norm=layer.batch_norm, activation=layer.activation)
    return network.then(spatial, source).then(mixing)
