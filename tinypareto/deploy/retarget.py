"""A finished model, priced and checked for another device or runtime."""

from tinypareto.constraints.cost import Cost, cost_of, show_cost
from tinypareto.constraints.device import Device
from tinypareto.constraints.limits import Limits
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target
from tinypareto.deploy.backend import Model
from tinypareto.deploy.interpreter import require_int8_ends
from tinypareto.deploy.manifest import Manifest
from tinypareto.deploy.shipped import Shipped
from tinypareto.deploy.tflite_writer import optimize_tflite
from tinypareto.errors import UserError
from tinypareto.network.tflite_reader import read_tflite


def retarget(shipped: Shipped, target: Target) -> tuple[Model, Manifest]:
    """No output changes, so the scores still hold."""
    manifest, pipeline = shipped.manifest, shipped.preprocess.pipeline
    scored = Target(manifest.device, manifest.runtime)
    if target == scored:
        return shipped.files, manifest
    if target.int8 != scored.int8:
        raise UserError(
            f"{manifest.id} was scored for {manifest.device.name} with {manifest.runtime}, and "
            f"{target.device.name} computes in another precision. Run the search with that device."
        )
    model, manifest = shipped.backend.retarget(shipped.files, manifest, pipeline, target)
    _refuse_misfit(
        manifest.cost,
        target.device,
        Limits(latency=f"{pipeline.scans / manifest.rate:.9f}s" if manifest.rate else None),
    )
    return model, manifest


def adopt(model: bytes, target: Target) -> tuple[bytes, Cost]:
    """A .tflite file from elsewhere."""
    require_int8_ends(read_tflite(model))
    model = optimize_tflite(model, target)
    cost = price(read_tflite(model), target)
    _refuse_misfit(cost, target.device, Limits())
    return model, cost


def _refuse_misfit(cost: Cost, device: Device, limits: Limits) -> None:
    limits = limits.on(device)
    for name in limits.broken(cost):
        need, limit = cost_of(cost, name), limits.bounds()[name]
        fix = "Choose a smaller model or another device."
        if name == "latency":
            fix = f"That is an estimate, and the sensor fills a window in that time. {fix}"
        elif need > getattr(device, f"max_{name}"):
            fix = f"The chip cannot give that much: {getattr(device, f'max_{name}_reason')}. {fix}"
        else:
            fix += f" If your application leaves more, give --device a profile with a higher '{name}'."
        raise UserError(
            f"The model does not fit {device.name}: its {name} is {show_cost(name, need)}, over the limit of "
            f"{show_cost(name, limit)}. {fix}"
        )
