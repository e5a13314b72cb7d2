"""HTML and Markdown."""

import re
from pathlib import Path

from convpgds.io.tables.files import open_bytes, read_whole
from convpgds.io.tables.limits import MAX_PARSED_BYTES

_CHARSET = re.compile(rb"""<meta[^<>]+charset=["']?([\w-]+)""", re.IGNORECASE)
_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)  # browsers show what follows, and lxml not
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
    with open_bytes(path) as file:
        named = _CHARSET.search(file.read(4096))
    codec = browsers_codec(named[1].decode()) if named else None
    return html_text(read_whole(path, codec or encoding))


def browsers_codec(label: str) -> str | None:
    """Latin-1 stands for Windows-1252, and so on. A label that can be read is not in UTF-16."""
    import webencodings

    known = webencodings.lookup(label)
    unusable = not known or known.name.startswith(("utf-16", "replacement", "x-user"))
    return None if unusable else known.codec_info.name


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
    if (page := etree.fromstring(_END.sub("", source).encode(errors="replace"), parser)) is None:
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
