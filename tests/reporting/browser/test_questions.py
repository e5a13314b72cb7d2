"""A reader of airline tweets asks, follows a finding to its documents, and takes it to a slide."""

import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import expect

from convpgds import ConvPGDS
from tests.reporting.browser.reader import go, saved
from tests.reporting.pages import Html
from tests.reporting.tweets import DAYS, coded, theme_of

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 720}


@pytest.fixture(scope="module")
def table(complaints):
    """With `held`, which says whether the page holds a tweet, and `place` on its map."""
    records = Html((complaints / "report.html").read_text("utf-8")).data["documents"]
    table = coded(complaints).assign(place=pd.Series({r["row"]: r["place"] for r in records}))
    return table.assign(held=table["place"].notna())


@pytest.fixture(scope="module")
def ids(complaints):
    return theme_of(complaints)


@pytest.fixture(scope="module")
def names(table, ids):
    return {s: table["theme_name"][table["theme"] == m].iloc[0] for s, m in ids.items()}


@pytest.fixture
def read(visit, complaints):
    return lambda view="", **options: visit(complaints / "report.html", view, **options)


def says_how_many(page, rows):
    held = "all of them" if rows["held"].all() else rows["held"].sum()
    words = f"{len(rows)} documents of 904 match. This page holds {held}."
    expect(page.get_by_role("status")).to_contain_text(words)


def listed(page):
    button = page.get_by_label(re.compile("^Save as CSV: Documents($|:)"))
    return pd.read_csv(saved(page, button.click), dtype={"id": str})


def test_what_is_behind_this_peak_and_whose_is_it(read, table, ids, names):
    page = read(f"#theme/{ids['bags']}")
    page.get_by_role("link", name=re.compile(f"^{DAYS[-1]}: ")).click()
    peak = table[(table["theme"] == ids["bags"]) & (table["date"] == DAYS[-1])]
    says_how_many(page, peak)
    page.get_by_role("link", name=re.compile("^Delta")).click()
    ours = peak[peak["airline"] == "Delta"]
    says_how_many(page, ours)
    says_how_many(read("#" + page.url.split("#")[1]), ours)  # sent as a link

    with page.expect_download() as download:
        page.get_by_label("Save as CSV: Documents:").click()
    stem = f"documents {names['bags'].lower()} {DAYS[-1]} delta".replace(" ", "-")
    assert download.value.suggested_filename == f"{stem}.csv"
    rows = pd.read_csv(download.value.path(), dtype={"id": str}).set_index("id")
    assert set(rows.index) == set(ours["id"][ours["held"]])
    shares = ours.set_index("id")[f"theme_{ids['bags']}"][rows.index]
    assert rows["share"].tolist() == pytest.approx(shares.tolist(), abs=1e-3)
    assert set(rows["theme_name"]) == {names["bags"]}
    page.go_back()
    says_how_many(page, peak)


def test_what_rose_and_which_documents_say_so(read, table, ids, names):
    page = read()
    rose = page.get_by_label("Findings").locator("> div", has_text="Rose most")
    expect(rose).to_contain_text(names["bags"])
    expect(rose).not_to_contain_text(DAYS[0])  # four tweets, all on bags
    rose.get_by_title("Read these documents").last.click()
    says_how_many(page, table[(table["theme"] == ids["bags"]) & table["date"].isin(DAYS[-2:])])
    assert len(listed(page)) > 20  # more than one page of the list


def test_which_airline_leads_and_by_how_much(read, table, ids):
    page = read(f"#theme/{ids['bags']}")
    card = page.locator("section", has_text="By airline")
    shares = table.groupby("airline")[f"theme_{ids['bags']}"].mean()
    expect(card).to_contain_text(f"Highest for Delta, at {shares['Delta']:.0%} (")
    expect(card).to_contain_text(f"Next is United, at {shares['United']:.0%} (")
    expect(card).to_contain_text(f"gap is {100 * (shares['Delta'] - shares['United']):.1f} perc")
    expect(card.get_by_text(re.compile(r"^[\d.]+% \([\d.]+–[\d.]+\)$"))).to_have_count(5)
    card.get_by_role("link", name=re.compile("^United: ")).click()
    says_how_many(page, table[(table["theme"] == ids["bags"]) & (table["airline"] == "United")])


def test_a_thin_day_sets_no_scale_and_captions_name_only_what_is_drawn(read, ids):
    page = read(f"#theme/{ids['bags']}")
    curve, groups = (page.get_by_role("group", name=f", by {by}") for by in ("day", "airline"))
    levels = [
        float(text[:-1]) for text in curve.locator("text").all_text_contents() if text[-1] == "%"
    ]
    assert 30 <= max(levels) <= 50  # the first day has 100%
    for meaning in "Few documents", "Goes past the axis":
        expect(curve).to_contain_text(meaning)
        expect(groups).not_to_contain_text(meaning)
    go(page, "#trends")
    expect(page.locator("section", has_text="By airline")).not_to_contain_text("95% interval")


def test_a_theme_opens_into_subthemes(read, table):
    page = read()
    theme = table.groupby("theme")["subtheme"].nunique().idxmax()
    rows = table[table["subtheme"] == table["subtheme"][table["theme"] == theme].mode()[0]]
    entry = page.locator(".entry", has=page.locator(f"[href='#theme/{theme}']"))
    entry.get_by_text("subthemes:").click()
    entry.get_by_role("list").get_by_role(
        "link", name=rows["subtheme_name"].iloc[0], exact=True
    ).click()
    says_how_many(page, rows)


def test_the_map_leads_from_themes_to_subthemes_to_a_document(read, table, ids, names):
    page = read()
    drawing = page.get_by_role("group", name="Map of the documents")
    regions = lambda: set(drawing.locator("a").evaluate_all("(a) => a.map((x) => x.ariaLabel)"))  # noqa: E731
    assert regions() == set(names.values())

    box, held = drawing.bounding_box(), table[table["held"]]
    tweet = held.loc[held["place"].map(lambda place: place[1]).idxmin()]  # no name covers the top
    x, y = (
        18 + (box[side] - 36) * at / 2000
        for side, at in zip(("width", "height"), tweet["place"], strict=True)
    )
    drawing.click(position={"x": x, "y": y})
    expect(page.locator("h2")).to_have_text(f"Document {tweet['id']}")
    assert page.url.endswith(f"#document/{tweet['id']}")
    expect(page.locator("article")).to_contain_text(tweet["text"].replace("&amp;", "&"))
    page.go_back()
    drawing.click(position={"x": x, "y": y - 12})  # beside it
    says_how_many(page, table[table["theme"] == tweet["theme"]])
    page.go_back()

    for _ in range(2):
        page.get_by_label("Zoom in").click()
    assert set() < regions() <= set(table["subtheme_name"])
    page.get_by_label("Show the whole map").click()
    drawing.get_by_role("link", name=names["bags"], exact=True).click()
    says_how_many(page, table[table["theme"] == ids["bags"]])


@pytest.mark.parametrize(
    ("query", "wanted", "subject"),
    [
        ("Delta bag", "airline == 'Delta' and low.str.contains('bag')", "bags"),
        (f"cancelled {DAYS[5]}", f"date == '{DAYS[5]}' and low.str.contains('cancelled')", "delay"),
        ("lost bags", "low.str.contains('lost') and low.str.contains('bag')", "bags"),
        ("LUGGAGE", "low.str.contains('luggage')", "bags"),
        ('"on hold"', "low.str.contains('on hold')", "phone"),
        ("“on hold”", "low.str.contains('on hold')", "phone"),
    ],
)
def test_words_find_their_theme_and_their_documents(read, table, names, query, wanted, subject):
    page = read()
    page.get_by_label("Search").fill(query)
    expect(page.locator("h2")).to_have_text(f"Search: {query}")
    expect(page.locator(".hits a").first).to_contain_text(names[subject])
    rows = table.assign(low=table["text"].str.lower()).query(wanted)
    assert set(listed(page)["id"]) == set(rows["id"][rows["held"]]) != set()
    expect(page.get_by_role("status")).to_contain_text(str(rows["held"].sum()))
    expect(page.locator("main")).not_to_contain_text("&amp;")


def test_a_phrase_is_found_however_it_is_joined_within_a_sentence(visit, complaints, tmp_path):
    texts = ["Lost bag.", "A lost-bag claim.", "Lost, bag and all.", "I was lost. Bag is here."]
    ConvPGDS.load(complaints / "checkpoints" / "best.ckpt").report(texts, out=tmp_path / "p.html")
    page = visit(tmp_path / "p.html", '#search?q="lost bag"')
    assert set(listed(page)["text"]) == set(texts[:3])


def test_words_narrow_the_filter_and_are_judged_for_the_collection(read, table):
    page = read("#documents?group=Delta")
    page.get_by_label("Search").fill("the")
    expect(page.get_by_role("status")).to_contain_text("at random")
    rows = table[(table["airline"] == "Delta") & table["text"].str.contains(r"(?i)\bthe")]
    assert set(listed(page)["id"]) == set(rows["id"][rows["held"]])
    words = page.get_by_role("status").inner_text()
    guess, drawn, low, high = map(
        int, re.match(r"About (\d+) .* by the (\d+) .*95%: (\d+) to (\d+)", words).groups()
    )
    assert rows["held"].sum() <= low < guess < high
    assert abs(guess - len(rows)) < 3 * (len(rows) * len(table) / drawn) ** 0.5


def test_a_saved_figure_stands_alone_on_a_light_ground(read, ids, names):
    page = read(f"#theme/{ids['bags']}", color_scheme="dark", viewport=PHONE)
    title = f"{names['bags']}, by day"
    drawing = ElementTree.parse(saved(page, page.get_by_label(f"Save as SVG: {title}").click))
    texts = drawing.findall(".//{*}text")
    words = " ".join(text.text for text in texts)
    for part in (title, "Share of the average document", "date, by day", "Few documents"):
        assert part in words
    assert "A 95% interval allows for" in words
    assert "904 documents" in words
    assert (drawing.getroot()[0].get("fill"), texts[0].get("fill")) == ("#fff", "rgb(29, 35, 43)")
    assert float(drawing.getroot().get("width")) > 900
    assert saved(page, page.get_by_label(f"Save as PNG: {title}").click).read_bytes()[1:4] == b"PNG"
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"


def test_a_phone_shows_five_themes_and_save(read):
    page = read(viewport=PHONE)
    expect(page.locator(".entry").nth(4)).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Save as CSV: Themes")).to_be_in_viewport()
    go(page, "#edits")
    page.get_by_label("Name").last.fill("Mine")
    expect(page.get_by_role("button", name="Save edits.yaml")).to_be_in_viewport(ratio=1)


def test_every_theme_has_others_to_go_on_to(read, ids):
    page = read()
    for theme in ids.values():
        go(page, f"#theme/{theme}")
        card = page.locator("section", has_text="Related themes")
        expect(card.get_by_role("link").first).to_have_attribute("href", re.compile("#theme/"))
        expect(card).not_to_contain_text("before and after")  # each tweet has one subject


def test_back_returns_to_the_place_in_a_long_document(visit, complaints, table, tmp_path):
    pieces = table.groupby("subject")["text"].agg(lambda own: " ".join(own[:25]))
    model = ConvPGDS.load(complaints / "checkpoints" / "best.ckpt")
    model.report([" ".join(pieces), " ".join(pieces[::-1])], out=tmp_path / "long.html")
    page = visit(tmp_path / "long.html", "#theme/0")
    page.get_by_text("Read it in full").last.click()
    link = page.locator(".passage a:not([href='#theme/0'])").last
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    expect(page.locator(".passage")).to_have_count(0)
    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == place > 0

    for theme in range(5):  # at most two are ever the main one
        go(page, f"#documents?theme={theme}")
        expect(page.get_by_role("link", name=re.compile(r"^Document \d"))).to_have_count(2)


def test_why_did_the_model_get_these_wrong(visit, complaints, table, tmp_path):
    taught, rest = table[::3], table.drop(table.index[::3])[::4]
    model = ConvPGDS(n_themes=5, inference="gibbs").fit(taught["text"], taught["subject"])
    given = rest["subject"].mask((rest["subject"] == "bags") & (rest["airline"] == "Delta"), "food")
    model.report(rest["text"], given, out=tmp_path / "page.html")
    wrong = rest[(given == "food") & (model.predict(rest["text"]) == "bags")]
    page = visit(tmp_path / "page.html", "#scores", viewport=PHONE)
    page.get_by_role("link", name="Read documents that the model got wrong").click()
    expect(page.get_by_label("Scored", exact=True)).to_have_value("1")  # as the table above it
    page.go_back()
    page.get_by_role("link", name="Given food, predicted bags").click()
    expect(page.get_by_role("status")).to_contain_text(f"{len(wrong)} documents of {len(rest)}")
    rows = listed(page)
    assert set(rows["id"]) == set(wrong.index.astype(str))
    assert set(zip(rows["given"], rows["predicted"], strict=True)) == {("food", "bags")}
    chances = model.predict_proba(rest["text"][rows["id"].astype(int)])
    food = chances[:, list(model.classes_).index("food")]
    assert rows["given_chance"].tolist() == pytest.approx(food, abs=1e-3)

    page.get_by_role("link", name=f"Document {rows['id'][0]}", exact=True).click()
    first = page.locator("main section").first
    expect(first).to_be_in_viewport(ratio=1)
    expect(first).to_contain_text(
        re.compile(r"wrongThe model chose bags at \d+%.*given food at \d")
    )
    expect(first).to_contain_text(re.compile("bags. For: .*food. .*Against: "))
    expect(page.locator(".tabs [aria-current]")).to_have_text("Evidence")


def test_what_percentage_can_i_publish_and_what_does_a_connection_do(visit, numbers_page, names):
    page = visit(numbers_page, viewport=PHONE)
    expect(page.get_by_label("Findings")).to_contain_text("corrected by a checked sample")
    page.get_by_role("link", name="Percentages").click()
    rows = pd.read_csv(saved(page, page.get_by_label("Save as CSV: Corrected percentages").click))
    low, high = rows.set_index("class").loc[names["bags"], ["low", "high"]]
    assert low < 169 / 904 < high
    page.get_by_label("Class", exact=True).select_option(names["bags"])
    page.get_by_role("group", name=f"{names['bags']}, by airline").get_by_role("link").nth(
        1
    ).click()
    expect(page.get_by_label("airline", exact=True)).to_have_value("Delta")

    page.get_by_role("link", name="Effects").click()
    first = page.locator("section", has_text="Findings").get_by_role("listitem").first
    expect(first).to_contain_text(re.compile(rf"{names['bags']} is [\d.]+ points higher"))
    first.get_by_role("link").click()
    page.get_by_text("Rename, merge or hide").click()
    page.get_by_label("Name").fill("Baggage")
    page.get_by_role("link", name="All the effects").click()
    expect(first).to_contain_text("Baggage is ")
