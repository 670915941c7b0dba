"""How long a report takes to build and to react, on made-up runs: python -m benchmarks.report_speed"""

import resource
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

from tests.reports.synthetic import Model, make_run

REPEATS = 5
FRONT = [Model(score, int(10 ** (9 * score - 1))) for score in np.linspace(0.9, 0.6, 10)]
MOVE = """async (notch) => {
  const start = performance.now(), slider = document.getElementById("filter-macs");
  slider.value = slider.max - notch;
  slider.dispatchEvent(new Event("input"));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - start;
}"""


def cpu_seconds(*arguments: object) -> float:
    """Of a whole command, with Python's start and its imports."""
    command = [str(Path(sys.executable).with_name("search")), *map(str, arguments)]
    times = []
    for _ in range(REPEATS):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, capture_output=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return median(times)


def slider_milliseconds(report: Path) -> float:
    """From a slider's move to the drawn table and plot, with every trial listed."""
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(report.as_uri())
        page.check("#with-trials")
        return median(page.evaluate(MOVE, notch) for notch in range(1, 12))


def main() -> None:
    print("trials  pick (CPU s)  report (CPU s)  page (MB)  slider (ms)")
    for trials in (100, 5000):
        with TemporaryDirectory() as folder:
            run = make_run(Path(folder), FRONT, trials=trials - len(FRONT), samples=2000, groups=20)
            pick, report, page = cpu_seconds("pick", run), cpu_seconds("report", run), run / "report.html"
            size, slider = page.stat().st_size / 1024**2, slider_milliseconds(page)
            print(f"{trials:6}  {pick:12.2f}  {report:14.2f}  {size:9.1f}  {slider:11.0f}")


if __name__ == "__main__":
    main()
