"""What a reader does with a page."""

from pathlib import Path

from axe_playwright_python.sync_playwright import Axe


def go(page, view):
    """Returns once the page has shown the view."""
    page.evaluate(
        """(view) => location.hash === view || new Promise((done) => {
            addEventListener("hashchange", () => done(), {once: true});
            location.hash = view;
        })""",
        view,
    )


def unfold(page):
    page.evaluate("""async () => {
        for (const each of document.querySelectorAll("details")) each.open = true;
        await new Promise((done) => setTimeout(done, 30));
    }""")


def tab_to(page, selector, most=150):
    """By keyboard alone. The element must show that it has the focus."""
    for _ in range(most):
        page.keyboard.press("Tab")
        if page.evaluate("(wanted) => document.activeElement.matches(wanted)", selector):
            assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
            return
    raise AssertionError(f"Tab never reaches {selector}.")


def saved(page, action):
    page.wait_for_timeout(110)  # Chromium drops the eleventh download within a second
    with page.expect_download() as download:
        action()
    return Path(download.value.path())


def serious_findings(page):
    if page.evaluate("!window.axe"):
        page.evaluate(Axe().axe_script)
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then((r) => r.violations)")
    serious = (each for each in found if each["impact"] in ("serious", "critical"))
    return [
        (each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"])
        for each in serious
    ]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
