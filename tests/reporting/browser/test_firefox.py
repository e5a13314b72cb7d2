"""The reader's main journey in the system's Firefox, driven by Mozilla's Marionette."""

import shutil
import socket

import pandas as pd
import pytest
import yaml
from marionette_driver import By, Keys, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.marionette import Marionette

from tests.reporting.tweets import DAYS, coded, theme_of

pytestmark = pytest.mark.slow


class Reader:
    def __init__(self, client, downloads):
        self.client, self.downloads = client, downloads

    def until(self, condition):
        changing = NoSuchElementException, StaleElementException
        return Wait(self.client, 30, ignored_exceptions=changing).until(lambda _: condition())

    def find(self, selector):
        return self.until(lambda: self.client.find_element(By.CSS_SELECTOR, selector))

    def reads(self, words):
        self.until(lambda: words in self.find("main").text)

    def saves(self, selector, suffix):
        self.find(selector).click()
        return self.until(
            lambda: next((p for p in self.downloads.glob(f"*.{suffix}") if p.stat().st_size), None)
        )


@pytest.fixture
def reader(tmp_path):
    if not (firefox := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (downloads := tmp_path / "downloads").mkdir()
    saving = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.viewableInternally.enabledTypes": "",
        "browser.download.alwaysOpenPanel": False,
    }
    log = str(tmp_path / "firefox.log")
    client = Marionette(port=port, bin=firefox, headless=True, prefs=saving, gecko_log=log)
    client.start_session()
    client.set_window_rect(width=1280, height=1000)
    yield Reader(client, downloads)
    profile = client.instance.profile
    client.cleanup()
    profile.cleanup()


def test_from_a_finding_to_its_documents_a_figure_and_an_edit(reader, complaints):
    table, bags = coded(complaints), theme_of(complaints)["bags"]
    reader.client.navigate((complaints / "report.html").as_uri())
    reader.reads("Rose most")
    reader.find(f".region[href='#documents?theme={bags}'] .name").click()
    reader.reads(f"{(table['theme'] == bags).sum()} documents of 904 match")
    reader.find(".documents .links a").click()
    reader.reads("Highest for Delta")
    assert b"Few documents" in reader.saves("[aria-label^='Save as SVG']", "svg").read_bytes()
    assert reader.saves("[aria-label^='Save as PNG']", "png").read_bytes()[1:4] == b"PNG"

    reader.find(f".chart a[href$='time={DAYS[-1]}'] rect").click()
    peak = table[(table["theme"] == bags) & (table["date"] == DAYS[-1])]
    reader.reads(f"{len(peak)} documents of 904 match")
    reader.find("#search").send_keys("luggage", Keys.ENTER)
    reader.reads("Search: luggage")
    rows = pd.read_csv(reader.saves("[aria-label^='Save as CSV: Documents:']", "csv"), dtype=str)
    assert set() < set(rows["id"]) <= set(peak["id"][peak["text"].str.contains("(?i)luggage")])
    reader.find(".about a").click()
    reader.reads("Each passage has one theme")
    reader.client.go_back()
    reader.reads("Search: luggage")

    reader.find("nav a[href='#edits']").click()
    reader.find(f"#name-{bags}").clear()
    reader.find(f"#name-{bags}").send_keys("Baggage")
    reader.client.refresh()
    edits = yaml.safe_load(reader.saves("#save-edits", "yaml").read_bytes())
    assert edits == {"names": {bags: "Baggage"}}
