"""Every view of both pages, on a desktop and a phone, in light and in dark."""

import csv
import re
from urllib.parse import quote
from xml.etree import ElementTree

import pytest

from tests.reporting.browser.reader import (
    go,
    saved,
    scrolls_sideways,
    serious_findings,
    tab_to,
    unfold,
)
from tests.reporting.pages import MARKUP, MIXED

pytestmark = pytest.mark.slow

VIEWS = {
    "themes_page": [
        "#themes",
        "#themes?map=documents",
        "#theme/0",
        "#trends",
        "#documents?theme=1",
        f"#document/{quote(MARKUP)}",
        f"#document/000{MIXED}",
        "#search?q=seab",
        "#edits",
    ],
    "classifier_page": [
        "#topics",
        "#topic/1",
        "#scores",
        "#documents",
        *(f"#document/002?show={way}" for way in ("evidence", "attention", "topics")),
    ],
    "numbers_page": ["#percentages", "#effects", "#themes"],
    "tensor_page": ["#trust"],
}


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize("name", VIEWS)
def test_every_view_fits_and_is_accessible(visit, request, name, width, scheme):
    screen = {"viewport": {"width": width, "height": 800}, "color_scheme": scheme}
    page = visit(request.getfixturevalue(name), **screen)
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")
    for view in VIEWS[name]:
        go(page, view)
        # The checker is slow. Two screens hold each width and each scheme; the others get one view.
        if (width, scheme) in ((1280, "light"), (360, "dark")) or view == VIEWS[name][0]:
            assert (view, serious_findings(page)) == (view, [])
        unfold(page)
        assert not scrolls_sideways(page), view
        shown = page.locator("main").inner_text()
        assert not re.search(
            r"\b(NaN|nan|undefined|null|false|Infinity)\b|\[object|Not in this", shown
        )
        assert (page.title() != "run", page.locator("img").count()) == (True, 0)


@pytest.mark.parametrize("name", VIEWS)
def test_every_figure_and_table_can_be_saved(visit, request, name):
    page = visit(request.getfixturevalue(name))
    for view in VIEWS[name]:
        go(page, view)
        unsaved = page.evaluate("""[...document.querySelectorAll("main :is(table, svg[role])")]
            .filter((each) => !each.closest(".card, figure")?.querySelector(".save")).length""")
        assert unsaved == 0, view
        for button in page.locator(".save button:visible").all()[:12]:
            path = saved(page, button.click)
            if button.text_content() == "SVG":
                drawing = ElementTree.parse(path).getroot()
                assert "".join(drawing.itertext()).strip()
                assert "var(" not in path.read_text("utf-8")
            elif button.text_content() == "PNG":
                assert path.read_bytes()[1:4] == b"PNG"
            else:
                rows = list(csv.reader(path.read_text("utf-8-sig").splitlines(keepends=True)))
                assert len(rows) > 1
                assert not any(cell.startswith("=") for row in rows for cell in row)


def test_the_tensor_page_by_keyboard(visit, tensor_page):
    page = visit(tensor_page)
    tab_to(page, "nav a[href='#trust']")
    page.keyboard.press("Enter")
    tab_to(page, "#trust ~ * .save button")
    assert (
        ElementTree.parse(saved(page, lambda: page.keyboard.press("Enter"))).getroot() is not None
    )
    page.go_back()
    assert page.url == tensor_page.as_uri()
