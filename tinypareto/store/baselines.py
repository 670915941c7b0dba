"""The exports of an experiment's `baselines`. They lie beside the run's models, and are none of them."""

from tinypareto.deploy.manifest import MANIFEST, Manifest
from tinypareto.store.folder import Run


def exported_baselines(run: Run) -> dict[str, Manifest]:
    """By id."""
    models = (Manifest.read(file.parent) for file in sorted(run.path.glob(f"models/b*/{MANIFEST}")))
    return {model.id: model for model in models}
