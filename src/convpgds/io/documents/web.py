"""HTML and Markdown."""

import codecs
import re
from contextlib import suppress
from pathlib import Path

from convpgds.io.tables.files import open_bytes, read_whole
from convpgds.io.tables.limits import MAX_PARSED_BYTES

_CHARSET = re.compile(rb"""<meta[^<>]+charset=["']?((?!utf-?(?:16|32))[\w-]+)""", re.IGNORECASE)
_AS_BROWSERS_READ = {"ascii": "cp1252", "iso8859-1": "cp1252", "gb2312": "gb18030"}
_FRONT_MATTER = re.compile(r"\A---\s*\n\w[\w-]*:.*?\n---[ \r]*\n", re.DOTALL)
_NOT_CONTENT = (
    "//head | //script | //style | //noscript | //template | //svg | //select | //button"
    " | //nav | //aside | //footer | //header[not(ancestor::article or ancestor::main)]"
    " | //*[@role='navigation' or @role='banner' or @role='contentinfo']"
)
_BLOCKS = (
    "address article blockquote caption dd div dt figcaption h1 h2 h3 h4 h5 h6 hr li p pre "
    "section td th"
)


def page_text(path: Path, encoding: str) -> str:
    """The encoding that a page names beats `encoding`."""
    with open_bytes(path) as file, suppress(LookupError):
        if named := _CHARSET.search(file.read(4096)):
            codec = codecs.lookup(named[1].decode()).name
            encoding = _AS_BROWSERS_READ.get(codec, codec)
    return html_text(read_whole(path, encoding))


def markdown_text(path: Path, encoding: str) -> str:
    from markdown_it import MarkdownIt

    source = _FRONT_MATTER.sub("", read_whole(path, encoding, MAX_PARSED_BYTES))
    return html_text(MarkdownIt("commonmark").enable("table").render(source))


def html_text(source: str, left_out: str = _NOT_CONTENT) -> str:
    """A blank line parts the blocks. `left_out` is an XPath. Nothing that is linked is fetched."""
    from lxml import etree

    parser = etree.HTMLParser(
        encoding="utf-8", no_network=True, huge_tree=True, remove_comments=True, remove_pis=True
    )
    if (page := etree.fromstring(source.encode(errors="replace"), parser)) is None:
        return ""
    skipped, parts = set(page.xpath(left_out)), []
    breaks = dict.fromkeys(_BLOCKS.split(), "\n\n")
    walk = etree.iterwalk(page, events=("start", "end"))
    for event, element in walk:
        if event == "start" and element in skipped:
            walk.skip_subtree()
            continue
        text = element.text if event == "start" else element.tail
        parts += ["\n" if (event, element.tag) == ("end", "br") else breaks.get(element.tag, "")]
        parts += [re.sub(r"\s+", " ", text or "")]
    lines = (line.strip() for line in "".join(parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
