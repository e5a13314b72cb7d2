"""Small YAML files that people type. Every value stays text, so `no` and `1.10` are as written."""

import re
from pathlib import Path
from typing import Any

import yaml

from convpgds.errors import UserError

MAX_BYTES = 200_000

Value = str | list["Value"] | dict[str, "Value"]

_HASHTAG = re.compile(r"[ \t]*#\w")


def read_yaml(path: Path) -> Value:
    """An empty file, or value, is "". Aliases are refused, as a few can stand for gigabytes."""
    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a YAML file.")
    try:
        documents = list(filter(None, yaml.load_all(path.read_bytes(), _Loader)))
    except RecursionError:
        raise UserError(f"{path} is nested too deeply.") from None
    except yaml.reader.ReaderError as error:
        raise UserError(f"{path} is not plain text in UTF-8; save it as that.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}, line {line}: {_in_plain_words(error)}") from error
    if len(documents) > 1:
        raise UserError(f"{path} holds several documents; take out the --- between them.")
    return documents[0] if documents else ""


class _Refusal(yaml.MarkedYAMLError):
    def __init__(self, problem: str, place: Any) -> None:
        super().__init__(problem=problem, problem_mark=place.start_mark)


class _Loader(yaml.BaseLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if (event := self.peek_event()).anchor or event.tag:
            problem = "aliases and tags are not read; quote text that starts with * & or !."
            raise _Refusal(problem, event)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping: dict[str, Value] = {}
        for key, value in node.value:
            if not isinstance(name := self.construct_object(key), str):
                raise _Refusal("what stands before a colon must be one word or number.", key)
            if name in mapping:
                raise _Refusal(f"{name!r} is given twice.", key)
            mapping[name] = self.construct_object(value)
        return mapping

    def construct_scalar(self, node: Any) -> str:
        text, mark = node.value, node.end_mark
        if node.style:  # JSON writes a rare character as two escapes, which YAML leaves apart.
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()
        if not text.isdecimal() and _HASHTAG.match(mark.buffer, mark.pointer):
            raise _Refusal("# starts a comment; quote the text, or put a space after the #.", node)
        return re.sub(r"^[“„‘«](.*)[”“’»]$", r"\1", text.strip())  # a word processor's quotes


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
