from base64 import b64decode
from xml.etree import ElementTree

from convpgds.report.page import drawing, embed_figure, save_figure, write_page


def test_labels_in_figures_stay_text(tmp_path):
    labels = [r"$5 to \$^{10$", "<b>&电池"]
    with drawing(3, 2) as figure:
        figure.subplots().bar(labels, [1, 2])
    svg = ElementTree.fromstring(b64decode(embed_figure(figure).split(",")[1]))
    assert set(labels) <= set(svg.itertext())
    save_figure(figure, tmp_path / "bars.svg")
    assert set(labels) <= set(ElementTree.parse(tmp_path / "bars.svg").getroot().itertext())


def test_figures_can_be_png():
    with drawing(1, 1) as figure:
        figure.subplots().set_title("$^$")
    assert b64decode(embed_figure(figure, "png").split(",")[1]).startswith(b"\x89PNG")


def test_a_page_needs_no_network(tmp_path):
    write_page(tmp_path / "new" / "page.html", "base.html")
    page = (tmp_path / "new" / "page.html").read_text("utf-8")
    assert page.startswith("<!doctype html>")
    assert "://" not in page
