"""How large a report is, and how soon Chromium shows it and answers.

python scripts/report_speed.py runs/news/report.html runs/reviews/report.html
"""

import shutil
import sys
from pathlib import Path
from statistics import median

from common import print_table
from playwright.sync_api import Browser, sync_playwright

REPEATS = 5
VIEWS = "A theme, s", "A filter, s", "A search, s"
PAINTED = """() => new Promise((done) => requestAnimationFrame(
    () => setTimeout(() => done(performance.now() / 1000))))"""
SHOW = """(view) => new Promise((done) => {
    addEventListener("hashchange", () => done(start), {once: true});
    const start = performance.now() / 1000;
    location.hash = view;
})"""


def visit(browser: Browser, path: Path) -> list[float]:
    """Seconds until the first screen is painted, the CPU's part of them, and three views."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    meter = page.context.new_cdp_session(page)
    meter.send("Performance.enable")
    page.goto(path.resolve().as_uri())
    times = [page.evaluate(PAINTED)]
    metrics = meter.send("Performance.getMetrics")["metrics"]
    times += [each["value"] for each in metrics if each["name"] == "ProcessTime"]
    theme = page.locator(".entry a").first.get_attribute("href")
    for view in theme, theme.replace("#theme/", "#documents?theme="), "#search?q=the":
        start = page.evaluate(SHOW, view)
        times.append(page.evaluate(PAINTED) - start)
    page.close()
    return times


def measure(browser: Browser, path: Path) -> list[str]:
    page = browser.new_page()
    page.goto(path.resolve().as_uri())
    held, total = page.evaluate("[data.documents.length, data.corpus.documents ?? 0]")
    page.close()
    times = zip(*(visit(browser, path) for _ in range(REPEATS)), strict=True)
    size = f"{path.stat().st_size / 1e6:.1f}"
    return [str(path), f"{held:,} of {total:,}", size, *(f"{median(each):.2f}" for each in times)]


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print_table(
            ["Page", "Documents", "MB", "Opens, s", "Its CPU, s", *VIEWS],
            (measure(chromium, Path(name)) for name in sys.argv[1:]),
        )
