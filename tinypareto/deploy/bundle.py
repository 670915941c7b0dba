"""The files of a deployable model."""

from tinypareto.constraints.target import Target
from tinypareto.deploy.manifest import MANIFEST, MODEL, Manifest


def bundle_files(model: bytes, target: Target, manifest: Manifest) -> dict[str, bytes | str]:
    return {MODEL: model, MANIFEST: manifest.model_dump_json()}
