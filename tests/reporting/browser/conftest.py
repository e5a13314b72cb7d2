"""The system's Chromium, driven by Playwright. Any error or request of a page fails its test."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.reporting.conftest import run


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    contexts, faults = [], []

    def visit(path, view="", **options):
        def watch(request):
            if not request.url.startswith((path.as_uri(), "data:", "blob:")):
                faults.append(request.url)

        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", watch)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(path.as_uri() + view)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def themes_page(explored, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    run("report", f"ckpt={explored / 'checkpoints/best.ckpt'}", "data.keep=[author]", f"out={path}")
    return path


@pytest.fixture(scope="session")
def classifier_page(checkpoint, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    run("report", f"ckpt={checkpoint('head')}", f"out={path}")
    return path


@pytest.fixture(scope="session")
def tensor_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensor")
    run("tucker", "warmup=20", "sweeps=20", "chains=2", f"out={folder}")
    return folder / "report.html"


@pytest.fixture(scope="session")
def numbers_page(checked, complaints):
    return complaints.parent / "numbers.html"
