"""Filling the templates. Users' text is escaped for HTML or for Markdown wherever a template prints it."""

import re
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tinypareto.constraints.cost import cost_of, show_cost
from tinypareto.reports import wording
from tinypareto.reports.baselines import repeated_sentence
from tinypareto.reports.history import MIN_TRIALS, knob_effects
from tinypareto.reports.page_data import page_data
from tinypareto.reports.previews import previews
from tinypareto.reports.run_view import RunView, shared_metric
from tinypareto.reports.runtime_words import precisions
from tinypareto.reports.terminal import knob_text, progress_sentence
from tinypareto.reports.uncertainty import widest_tie

_SCRIPTS = ("charts.js", "axis.js", "pareto.js", "table.js", "page.js")


def render_page(views: Sequence[RunView], **values: Any) -> str:
    scripts = [
        (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        "\n".join((files(__package__) / "templates" / name).read_text("utf-8") for name in _SCRIPTS),
    ]
    hashes = [f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'" for script in scripts]
    return _render("page.html.j2", views, scripts=scripts, hashes=hashes, data=page_data(views), **values)


def render_summary(views: Sequence[RunView], **values: Any) -> str:
    return _render("sweep.md.j2" if values["sweep"] else "summary.md.j2", views, **values)


def _render(template: str, views: Sequence[RunView], **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=template.endswith(".html.j2"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": "{:.1%}".format, "count": "{:,}".format, "md": _markdown_text}
    environment.globals |= {
        "wording": wording,
        "cost_of": cost_of,
        "show_cost": show_cost,
        "cost_text": lambda cost, name: show_cost(name, cost_of(cost, name)),
        "knob_text": knob_text,
        "knob_effects": knob_effects,
        "previews": previews,
        "progress_sentence": progress_sentence,
        "repeated_sentence": repeated_sentence,
        "widest_tie": widest_tie,
        "MIN_TRIALS": MIN_TRIALS,
        "precision": precisions(view.record.runtime for view in views),
        "several": len(views) > 1 or bool(values["sweep"]),
    }
    return environment.get_template(template).render(runs=views, metric=shared_metric(views), **values)


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$#@]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
