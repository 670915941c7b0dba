"""Names, figures and commands as every report writes them."""

import re
import shlex

from tinypareto.constraints.cost import show_cost

TWINS = "The same networks in the other runtime, with the same scores"
COST_NAMES = {"ram": "RAM", "flash": "flash", "macs": "MACs", "latency": "estimated latency"}
COST_TITLES = {"ram": "RAM", "flash": "Flash", "macs": "MACs", "latency": "Latency (estimate)"}
# A plot's axis: its title, and its unit in those of `Cost`.
AXES = {
    "ram": ("RAM (KB)", 1024),
    "flash": ("Flash (KB)", 1024),
    "macs": ("MACs", 1),
    "latency": ("Latency (ms, estimate)", 1),
}

_FOLDERS = re.compile(r"""(?<![\w.)\]<*/])(?:/|[A-Za-z]:\\)(?:[^/\\\n'":,]+[/\\])+""")


def amount(name: str, value: float) -> str:
    """As in '41.2 KB of RAM' and '1.20 M MACs'."""
    return f"{show_cost(name, value)} {'of ' * (name != 'macs')}{COST_NAMES[name]}"


def export_command(run_folder: str, model_id: str) -> str:
    folder = f"./{run_folder}" if run_folder.startswith("-") else run_folder
    return shlex.join(["search", "export", folder, model_id, "--out", f"bundle-{model_id}"])


def without_folders(message: str) -> str:
    """Reports get passed around, so an error's absolute paths keep only their file names."""
    return _FOLDERS.sub("", message)
