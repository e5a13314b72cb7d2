"""A reader finds themes and documents, searches, goes back, and edits."""

import json
from urllib.parse import quote, unquote

import pandas as pd
import pytest
from playwright.sync_api import expect

from convpgds import ConvPGDS
from tests.reporting.browser.reader import go, saved, serious_findings, tab_to
from tests.reporting.conftest import run
from tests.reporting.pages import (
    ARABIC,
    FORMULA,
    MARKED,
    MARKUP,
    MIXED,
    RIGHT_TO_LEFT,
    Html,
    awkward_articles,
)

pytestmark = pytest.mark.slow

TABLE = awkward_articles()


@pytest.fixture(scope="module")
def stored(explored):
    themes = json.loads((explored / "themes.json").read_bytes())
    return sorted(themes, key=lambda theme: -theme["share"])


def test_it_opens_on_the_themes_and_their_map(visit, themes_page, stored):
    page = visit(themes_page)
    expect(page.locator(".entry a")).to_have_text([theme["name"] for theme in stored])
    expect(page.locator(".entry .share")).to_have_text([f"{t['share']:.1%}" for t in stored])
    expect(page.locator(".entry").first).to_be_in_viewport()
    expect(page.locator(".bubble")).to_have_count(len(stored))
    page.locator(".bubble").last.click()
    expect(page.locator("h2")).to_contain_text(stored[-1]["name"])
    titles = ["Over time", "By desk", "Phrases in context", "Related themes", "best documents"]
    expect(page.locator("h3")).to_contain_text(titles)


def test_by_keyboard_alone_and_back_again(visit, themes_page, stored):
    page, theme = visit(themes_page), stored[1]
    tab_to(page, f".entry a[href='#theme/{theme['id']}']")
    page.keyboard.press("Enter")
    expect(page.locator("h2:focus")).to_contain_text(theme["name"])
    tab_to(page, ".documents a", most=250)
    place = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text(f"Document {theme['documents'][0]}")
    expect(visit(themes_page, "#" + page.url.split("#")[1]).locator("h2")).to_have_text(
        f"Document {theme['documents'][0]}"
    )

    page.go_back()
    expect(page.locator(".documents a").first).to_be_focused()
    assert page.evaluate("scrollY") == place > 0
    page.go_back()
    expect(page.locator(".entry a").nth(1)).to_be_focused()

    tab_to(page, "nav a[href='#edits']")
    page.keyboard.press("Enter")
    expect(page.locator("h2:focus")).to_contain_text("Rename")
    tab_to(page, f"#name-{theme['id']}")
    page.keyboard.type("Typed")
    tab_to(page, "#save-edits")
    edits = saved(page, lambda: page.keyboard.press("Enter")).read_text("utf-8")
    assert edits == f'names:\n  {theme["id"]}: "Typed"\n'


def test_a_document_is_shown_as_written(visit, themes_page):
    page = visit(themes_page)
    for row in (MARKED, RIGHT_TO_LEFT, MIXED):
        go(page, f"#document/{quote(TABLE['id'][row])}")
        shown = " ".join(page.locator(".prose").all_text_contents())
        assert shown.split() == TABLE["text"][row].split()
        assert page.locator("h2 bdi").text_content() == TABLE["id"][row]
        direction = page.locator(".prose").first.evaluate("(p) => getComputedStyle(p).direction")
        assert direction == ("rtl" if row == RIGHT_TO_LEFT else "ltr")
        expect(page.locator("td", has_text=TABLE["author"][row])).to_be_visible()
    expect(page.locator(".passage .margin a")).to_contain_text(["sea", "law"])
    colours = "(all) => new Set(all.map((p) => getComputedStyle(p).backgroundColor)).size"
    assert page.locator(".prose").evaluate_all(colours) == 2


def test_a_class_is_explained(visit, classifier_page, table):
    page = visit(classifier_page, "#documents")
    page.get_by_label("Class", exact=True).select_option(label="cooking")
    expect(page.locator(".documents .about > span > .chip").first).to_have_text("cooking")
    page.locator(".about a").first.click()
    expect(page.locator("h3").first).to_have_text("Why cooking?")
    text = table.set_index("id")["text"][page.locator("h2 bdi").text_content()]
    for way, marked in (
        ("Evidence", ".word.for"),
        ("Attention", ".word.heeded"),
        ("Topics", ".word[data-topic]"),
    ):
        page.locator(".tabs").get_by_text(way).click()
        expect(page.locator(f".text {marked}").first).to_be_visible()
        assert "".join(page.locator(".prose").all_text_contents()) == text


def test_themes_that_classify_show_both_passages_and_reasons(visit, tmp_path):
    single = TABLE[TABLE.index % 3 > 0]
    taught, rows = single[3:80], single[80:]  # only labels that it never saw are scored
    model = ConvPGDS(n_themes=4, inference="gibbs").fit(taught["text"], taught["subject"])
    model.report(rows["text"], rows["subject"], documents=8, out=tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    expect(page.locator(".highlights")).to_contain_text("On these documents")
    go(page, "#documents")
    page.locator(".about a").first.click()
    expect(page.locator(".passage.lit").first).to_be_visible()
    subject = rows["subject"][int(page.locator("h2 bdi").text_content())]
    expect(page.locator("h3").first).to_have_text(f"Why {subject}?")
    page.locator(".tabs").get_by_text("Evidence").click()
    expect(page.locator(".text .word.for").first).to_be_visible()


def test_search(visit, themes_page, stored):
    page, word = visit(themes_page), stored[0]["words"][0]["word"]
    tab_to(page, "#search")
    page.keyboard.type(f" {word.upper()}", delay=60)
    expect(page.locator("h2")).to_have_text(f"Search: {word.upper()}")
    expect(page.locator(".hits").first).to_contain_text(stored[0]["name"])
    page.get_by_text("of the themes").dispatch_event("click")
    expect(page.locator("td").first).to_have_text(word)
    holders = TABLE["text"].str.contains(word, case=False).sum()
    expect(page.get_by_role("status")).to_contain_text(f"{holders} documents of 160 match.")
    expect(page.locator("#search")).to_be_focused()
    for query, row in (MARKUP, MARKED), ("cafe", MARKED), ("电池", MARKED), (ARABIC, RIGHT_TO_LEFT):
        page.fill("#search", query)
        expect(page.locator("h2")).to_contain_text(query)
        link = unquote(page.locator(".about a").first.get_attribute("href"))
        assert link.startswith(f"#document/{TABLE['id'][row]}?")
        expect(page.locator("mark").first).to_be_visible()
    page.fill("#search", r"(\ .*")
    expect(page.get_by_role("status")).to_contain_text("0 documents of 160 match")
    page.go_back()  # all that typing was one step
    expect(page.locator(".entry")).to_have_count(len(stored))


def test_saved_edits_give_the_checkpoint_what_the_page_showed(
    visit, themes_page, explored, tmp_path
):
    page, name = visit(themes_page, "#theme/1"), f'{FORMULA}: "no" # {ARABIC} \\ 😀 <b>'
    page.get_by_text("Rename, merge or hide").click()
    page.fill("#name-1", name)
    page.click("#rename-1")
    page.select_option("#target-1", "0")
    page.click("#merge-1")
    expect(page.locator("h2")).to_have_text(f"0 {name}")
    assert serious_findings(page) == []
    go(page, "#edits")
    page.click("#hide-2")
    page.reload()
    saved(page, page.locator("#save-edits").click).rename(tmp_path / "edits.yaml")
    ckpt, edited = explored / "checkpoints" / "best.ckpt", tmp_path / "edited.ckpt"
    run("edit", f"ckpt={ckpt}", f"edits={tmp_path / 'edits.yaml'}", f"out={edited}")

    go(page, "#themes")
    shown = pd.read_csv(saved(page, page.get_by_label("Save as CSV: Themes").click))
    themes = ConvPGDS.load(edited).themes()
    assert shown["id"].tolist() == themes["id"].tolist() == [0, 3]
    assert [shown["name"][0], themes["name"][0]] == [f"'{name}", name]
    assert shown["share"].tolist() == pytest.approx(themes["share"].tolist(), abs=1e-4)
    assert shown["words"][0].split(", ")[:5] == [each["word"] for each in themes["words"][0][:5]]

    go(page, "#edits")
    page.get_by_text("Undo all").click()
    expect(page.locator(".edit-list > div")).to_have_count(4)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("documents=9", "a sample of 9 of the 160 documents"),
        ("include_text=false", "leaves out the documents' text"),
    ],
)
def test_the_page_says_what_it_holds(visit, report, explored, tmp_path, setting, words):
    report(explored / "checkpoints" / "best.ckpt", setting)
    page = visit(tmp_path / "report.html")
    for view in "#documents", "#scores", "#document/999", "#nowhere", "#%zz":
        go(page, view)
        expect(page.locator("main")).to_contain_text(words)
    go(page, "#search?q=sea")
    expect(page.get_by_role("status")).to_contain_text(
        "only in the 9 of" if "9" in words else words
    )
    go(page, "#theme/0")
    expect(page.locator(".contexts li").first).to_be_visible()
    for link in page.locator("a[href^='#document/']").evaluate_all(
        "(all) => all.map((a) => a.hash)"
    ):
        go(page, link)
        expect(page.locator("h2")).to_contain_text("Document")


def test_the_page_says_what_training_saw_and_what_has_no_class(visit, checkpoint, table, tmp_path):
    texts = ["zxqv", "Heat olive sails.", *table["text"][:40]]
    labels = ["cooking", "cooking", *table["label"][:40]]
    written = ConvPGDS.load(checkpoint("head")).report(texts, labels, out=tmp_path / "a.html")
    data = Html(written.html).data
    page = visit(tmp_path / "a.html", "#scores")
    for words in (
        f"Of the 42 documents here, {data['corpus']['seen']} were in its training.",
        f"leave out {data['scores']['learned']} documents that the model saw with a label",
        "1 labelled document with no known word",
        "whose labels the model never saw",
    ):
        expect(page.locator("main")).to_contain_text(words)
    go(page, "#documents")
    go(page, "#document/0")
    expect(page.locator("main")).to_contain_text("no known words")
    expect(page.locator("main")).not_to_contain_text("Why")


def test_inline_in_a_notebook(visit, explored, tmp_path):
    inline = ConvPGDS.load(explored / "checkpoints" / "best.ckpt").report(TABLE["text"][4:])
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{inline._repr_html_()}", "utf-8")
    page = visit(tmp_path / "notebook.html")
    frame = page.frame_locator("iframe")
    frame.locator(".bubble").first.click()
    frame.get_by_text("Rename, merge or hide").click()
    frame.get_by_label("Name").fill("Inline")
    frame.get_by_label("Name").press("Enter")
    expect(frame.locator("h2")).to_contain_text("Inline")
    assert "word" in saved(page, frame.get_by_label("Save as CSV: Words").click).read_text("utf-8")
    for query in "seab", "lawb":
        frame.locator("#search").fill(query)
        expect(frame.locator("h2")).to_have_text(f"Search: {query}")
    assert page.url == (tmp_path / "notebook.html").as_uri()


def test_without_scripts_the_themes_are_still_listed(visit, themes_page, stored):
    shown = visit(themes_page, java_script_enabled=False).locator("noscript").text_content()
    assert all(theme["name"] in shown for theme in stored)


def test_figures_are_drawn_when_the_page_gets_its_width_late(visit, themes_page):
    page = visit(themes_page)
    page.evaluate("main.style.display = 'none'; render()")
    expect(page.locator(".bubble")).to_have_count(0)
    page.evaluate("main.style.display = ''")
    expect(page.locator(".bubble").first).to_be_visible()
