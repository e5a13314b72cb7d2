"""Subthemes and counts, as a reader meets them."""

import pytest
from playwright.sync_api import expect

from tests.reporting.browser.reader import go, saved, scrolls_sideways, serious_findings
from tests.themes.levels import TEXTS, two_levels

pytestmark = pytest.mark.slow


def test_a_theme_lists_its_subthemes_and_a_merged_one_those_of_its_parts(visit, tmp_path):
    model, ids = two_levels()
    names = model.themes("subthemes")["name"]
    model.report(TEXTS, out=tmp_path / "report.html")
    page = visit(tmp_path / "report.html", viewport={"width": 360, "height": 720})
    expect(page.locator(".entry .count")).to_have_text([f"{n} documents" for n in (75, 50, 20)])
    go(page, "#theme/1")
    expect(page.locator("main .lead")).to_contain_text("main theme of 50 documents")
    rows = page.locator("table").first.locator("tbody tr")
    expect(rows).to_contain_text([names[ids["sailing"]], names[ids["fishing"]]])
    assert not scrolls_sideways(page)
    assert serious_findings(page) == []

    go(page, "#edits")
    page.select_option("#target-2", "1")
    page.click("#merge-2")
    edits = saved(page, page.get_by_role("button", name="Save edits.yaml").click)
    go(page, "#theme/1")
    expect(page.locator("main .lead")).to_contain_text("main theme of 70 documents")
    expect(rows).to_have_count(3)
    merged = model.edit(edits).themes().iloc[1]
    assert (merged["count"], len(merged["subthemes"])) == (70, 3)
