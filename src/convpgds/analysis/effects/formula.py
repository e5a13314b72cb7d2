"""A formula, such as `treatment * party + s(date)`, as terms over the user's columns.

formulaic would run a formula's functions as Python. So it is shown only operators and names of our
own making, such as `v0*v1+v2`, and only expands them. It never sees a column's name or a value.
"""

import re
from itertools import combinations
from typing import NamedTuple, NoReturn, Self

from convpgds.errors import UserError
from convpgds.io.tables.rows import fold_name

LONGEST, MOST_MENTIONS, MOST_CROSSED, MOST_BENDS = 2_000, 50, 4, 20

_QUOTED = r"""`[^`]+`|"[^"]+"|'[^']+'"""
_NAME = rf"""{_QUOTED}|[^\s+*:(),~`"'](?:[^+*:(),~`]*[^\s+*:(),~`])?"""
_CALL = rf"(s|C|factor|log)\s*\(\s*({_NAME})\s*(?:,\s*(?:(?:df|ref)\s*=\s*)?({_NAME})\s*)?\)"
_TOKEN = re.compile(rf"\s*(?:{_CALL}|({_NAME})|([+*:()]))\s*")
_HELP = (
    "Join columns with + or *, as in 'treatment * party + s(date)'. The functions are s, C and "
    "log. Put a name that holds any of + * : ( ) , ~ in backticks, as in `Q1 (age)`."
)


class Mention(NamedTuple):
    column: str
    function: str = ""  # s, C or log
    option: str | None = None  # of s, its degrees of freedom; of C, the level to compare with

    @property
    def name(self) -> str:
        """As the table's `term` has it."""
        return f"{self.function}({self.column})" if self.function in ("s", "log") else self.column


Term = tuple[Mention, ...]


class Formula(NamedTuple):
    terms: list[Term]  # besides the intercept; an interaction comes after all its parts

    @classmethod
    def parse(cls, text: object) -> Self:
        from formulaic import Formula as Expanded
        from formulaic.errors import FormulaicError

        if not isinstance(text, str) or not text.strip(" ~") or len(text) > LONGEST:
            raise UserError(f"formula must be text of 1 to {LONGEST:,} characters. {_HELP}")
        skeleton, mentions = _without_names(text)
        try:
            expanded = [sorted(int(f.expr[1:]) for f in t.factors) for t in Expanded(skeleton)[1:]]
        except (FormulaicError, RecursionError):
            _refuse(text, "its brackets do not match")
        terms = [tuple(mentions[place] for place in term) for term in expanded]
        _check_interactions(text, terms)
        return cls(terms)

    @property
    def mentions(self) -> list[Mention]:
        return [term[0] for term in self.terms if len(term) == 1]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(mention.column for mention in self.mentions))

    def require_smooth(self) -> None:
        if not any(mention.function == "s" for mention in self.mentions):
            raise UserError("Curves need a smooth term in the formula, such as s(date).")


def _without_names(text: str) -> tuple[str, list[Mention]]:
    """The formula with `v0` for its first mention of a column, and so on; and those mentions."""
    rest, skeleton, mentions = text.strip().removeprefix("~"), "", list[Mention]()
    spellings: dict[str, str] = {}
    depth = crossed = 0
    while rest:
        if rest.startswith("~"):
            _refuse(text, "the themes' shares are its outcome, so give only what follows the ~")
        token = _TOKEN.match(rest)
        wants_a_name = not skeleton or skeleton[-1] in "+*:("
        if token is None or wants_a_name != (token[5] in (None, "(")):
            _refuse(text, f"{rest[:30]!r} is out of place")
        function, column, option, name, operator = token.groups()
        rest = rest[token.end() :]
        if operator:
            depth += (operator == "(") - (operator == ")")
            crossed = crossed + (operator in "*:") if depth or operator != "+" else 0
        else:
            column = _unquoted(column or name)
            column = spellings.setdefault(fold_name(column), column)
            mention = _mention(text, column, function or "", option and _unquoted(option))
            mentions += [mention] * (mention not in mentions)
        skeleton += operator or f"v{mentions.index(mention)}"
        if crossed >= MOST_CROSSED or skeleton.count("v") > MOST_MENTIONS:
            _refuse(text, f"it may name {MOST_MENTIONS} columns, and cross {MOST_CROSSED} at once")
    if skeleton[-1:] in "+*:(":
        _refuse(text, "it ends too soon")
    names = [mention.name for mention in mentions]
    if twice := [name for name in names if names.count(name) > 1]:
        _refuse(text, f"it has {twice[0]} in two forms, so write it alike each time")
    return skeleton, mentions


def _mention(text: str, column: str, function: str, option: str | None) -> Mention:
    if option is not None and function == "log":
        _refuse(text, "log takes a column alone")
    if function == "s" and option not in (None, *map(str, range(2, MOST_BENDS + 1))):
        _refuse(text, f"the freedom of s({column}) must be from 2 to {MOST_BENDS}")
    return Mention(column, "C" if function == "factor" else function, option)


def _unquoted(name: str) -> str:
    return name[1:-1] if re.fullmatch(_QUOTED, name) else name


def _check_interactions(text: str, terms: list[Term]) -> None:
    known = {*terms, ()}
    for term in terms:
        names = [mention.name for mention in term]
        if not known.issuperset(combinations(term, len(term) - 1)):
            _refuse(text, f"{':'.join(names)} lacks one of its parts, so write {' * '.join(names)}")
        if sum(mention.function == "s" for mention in term) > 1:
            _refuse(text, "two smooth terms cannot be crossed")


def _refuse(text: str, reason: str) -> NoReturn:
    raise UserError(f"Cannot read the formula {text[:200]!r}: {reason}. {_HELP}") from None
