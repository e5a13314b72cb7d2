"""Edits keep the findings true, lose nothing, and reach the model."""

import json
import re

import pytest
import yaml
from playwright.sync_api import expect

from tests.reporting.browser.reader import go, saved
from tests.reporting.conftest import run
from tests.reporting.tweets import coded, theme_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ids(complaints):
    return theme_of(complaints)


@pytest.fixture
def page(visit, complaints):
    return visit(complaints / "report.html", "#edits")


def form(page, theme):
    return page.get_by_role("group", name=f"Theme {theme}", exact=True)


def name(page, theme):
    return form(page, theme).get_by_label("Name")


def merge(page, theme, target):
    form(page, theme).get_by_label("Merge into").select_option(str(target))
    form(page, theme).get_by_role("button", name="Merge").click()


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()


def downloaded(page):
    return saved(page, lambda: press(page, "Save edits.yaml"))


def test_from_edits_in_the_page_to_a_new_report(page, visit, complaints, ids, tmp_path):
    merge(page, ids["phone"], ids["delay"])
    name(page, ids["delay"]).fill("Waiting")
    form(page, ids["food"]).get_by_role("button", name="Hide").click()
    downloaded(page).rename(tmp_path / "edits.yaml")
    ckpt, edited = complaints / "checkpoints" / "best.ckpt", tmp_path / "edited.ckpt"
    run("edit", f"ckpt={ckpt}", f"edits={tmp_path / 'edits.yaml'}", f"out={edited}")
    run("report", f"ckpt={edited}", f"out={tmp_path / 'edited.html'}")

    n, seen = coded(complaints)["theme"].isin([ids["phone"], ids["delay"]]).sum(), []
    for each in page, visit(tmp_path / "edited.html"):
        go(each, "#themes")
        findings = each.get_by_label("Findings").locator("> div")
        expect(findings.filter(has_text="Rose most")).to_contain_text("Waiting")
        seen.append(re.split(r"([\d.]+)%", " ".join(findings.all_text_contents())))
        go(each, f"#documents?theme={ids['delay']}")
        expect(each.get_by_role("status")).to_contain_text(f"{n} documents of 904 match")
    assert seen[0][::2] == seen[1][::2]  # the words
    before, after = (list(map(float, pieces[1::2])) for pieces in seen)
    assert before == pytest.approx(after, abs=1)  # the page can only spread a hidden theme's share


def test_two_tabs_keep_each_others_edits(page):
    other = page.context.new_page()
    other.goto(page.url)
    name(page, 0).fill("First")
    expect(name(other, 0)).to_have_value("First")
    name(other, 1).fill("Second")
    merge(other, 2, 3)
    expect(form(page, 2)).to_have_count(0)
    name(page, 4).fill("Third")
    assert yaml.safe_load(downloaded(page).read_bytes()) == {
        "names": {0: "First", 1: "Second", 4: "Third"},
        "merge": [[3, 2]],
    }


def test_splitting_gives_each_part_its_own_name(page, complaints):
    found = {t["id"]: t["name"] for t in json.loads((complaints / "themes.json").read_bytes())}
    name(page, 0).fill("Zero")
    merge(page, 0, 1)
    name(page, 1).fill("Both")
    merge(page, 1, 2)
    expect(name(page, 2)).to_have_value("Both")
    press(page, "Split off Both")
    expect(name(page, 1)).to_have_value("Both")
    press(page, "Split off Zero")
    for theme, own in (found | {0: "Zero"}).items():
        expect(name(page, theme)).to_have_value(own)


def test_there_is_a_way_back_from_escape_and_from_undo_all(page):
    name(page, 0).press_sequentially("Kept ")
    kept = name(page, 0).input_value().strip()
    merge(page, 1, 2)
    name(page, 0).fill("Second thoughts")
    name(page, 0).press("Escape")
    expect(name(page, 0)).to_have_value(kept)
    press(page, "Undo")
    expect(name(page, 0)).to_have_value("Second thoughts")
    press(page, "Redo")
    edits = downloaded(page).read_bytes()
    assert yaml.safe_load(edits) == {"names": {0: kept}, "merge": [[2, 1]]}

    press(page, "Undo all")
    expect(form(page, 1)).to_be_visible()
    page.reload()
    press(page, "Undo")
    assert downloaded(page).read_bytes() == edits
