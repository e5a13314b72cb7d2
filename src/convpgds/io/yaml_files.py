"""Small YAML files that people type. Every value stays text, so `no` and `1.10` are as written."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from convpgds.errors import UserError

MAX_BYTES = 200_000
MAX_DEPTH = 8

Value = str | list["Value"] | dict[str, "Value"]

_HASHTAG = re.compile(r"[ \t]*#\w")


def read_yaml(path: Path) -> Value:
    """An empty file, or value, is "". Aliases are refused, as a few can stand for gigabytes."""
    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a YAML file.")
    try:
        events = yaml.parse(path.read_bytes(), yaml.BaseLoader)
        documents = [_value(next(events), events) for each in events if _opens_document(each)]
    except yaml.reader.ReaderError as error:
        raise UserError(f"{path} is not plain text in UTF-8; save it as that.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}, line {line}: {_in_plain_words(error)}") from error
    documents = [each for each in documents if each]
    if len(documents) > 1:
        raise UserError(f"{path} holds several documents; take out the --- between them.")
    return documents[0] if documents else ""


class _Refusal(yaml.MarkedYAMLError):
    def __init__(self, problem: str, event: yaml.Event) -> None:
        super().__init__(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]


def _opens_document(event: yaml.Event) -> bool:
    return isinstance(event, yaml.DocumentStartEvent)


def _value(event: yaml.Event, events: Iterator[yaml.Event], depth: int = 0) -> Value:
    if getattr(event, "anchor", None) or getattr(event, "tag", None):
        raise _Refusal(
            "aliases and tags are not read; quote text that starts with * & or !.", event
        )
    if isinstance(event, yaml.ScalarEvent):
        return _text(event)
    if depth == MAX_DEPTH:
        raise _Refusal("it is nested too deeply.", event)
    items: list[Value] = []
    keys: set[str] = set()
    is_list = isinstance(event, yaml.SequenceStartEvent)
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        item = _value(inner, events, depth + 1)
        if not is_list and len(items) % 2 == 0:
            if not isinstance(item, str):
                raise _Refusal("what stands before a colon must be one word or number.", inner)
            if item in keys:
                raise _Refusal(f"{item!r} is given twice.", inner)
            keys.add(item)
        items.append(item)
    return items if is_list else dict(zip(map(str, items[::2]), items[1::2], strict=True))


def _text(event: yaml.ScalarEvent) -> str:
    mark = event.end_mark
    if event.style or not isinstance(mark, yaml.Mark):
        # JSON writes a rare character as two escapes, which YAML leaves apart.
        return event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()
    if not event.value.isdecimal() and _HASHTAG.match(mark.buffer or "", mark.pointer):
        raise _Refusal("# starts a comment; quote the text, or put a space after the #.", event)
    return re.sub(r"^[“„‘«](.*)[”“’»]$", r"\1", event.value.strip())  # a word processor's quotes


def _in_plain_words(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or ""
    if isinstance(error, _Refusal):
        return problem
    if "'\\t'" in problem:
        return "YAML takes no tabs; use spaces."
    return (
        f"{problem}. Line up the entries of a list, put a space after each colon, and quote text "
        "that holds a colon or starts with a symbol."
    )
