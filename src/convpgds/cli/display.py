"""Results as the terminal shows them."""

import sys

import numpy as np

from convpgds.errors import printable
from convpgds.fitted.phrases import Usage
from convpgds.themes.records import Theme, shown

_SHOWN_ELSEWHERE = ("_low", "_high")
_SUBTHEMES = 4  # that are listed under a theme


def warn(message: str) -> None:
    print(printable(message), file=sys.stderr)


def format_metrics(metrics: dict[str, float]) -> str:
    lines = []
    for name, value in sorted(metrics.items()):
        if not name.endswith(_SHOWN_ELSEWHERE):
            counts = value > 1 or name.endswith(("/flagged", "/noise", "/unscored_no_known_words"))
            whole = abs(value) >= 100 or (value % 1 == 0 and counts)
            number = f"{value:,.0f}" if whole else f"{value:.3f}"
            lines.append(f"  {name:<38}{number:>10}")
        if f"{name}_low" in metrics:
            lines[-1] += f"  (95%: {metrics[f'{name}_low']:.3f} to {metrics[f'{name}_high']:.3f})"
    return "\n".join(lines)


def format_themes(themes: list[Theme]) -> str:
    """The largest first: id, share, name, count, words, phrases, main subthemes and any doubts."""
    lines = []
    for theme in _largest_first(themes):
        words = " ".join(each["word"] for each in theme.words[:10])
        phrases = " | ".join(each["text"] for each in theme.phrases[:5])
        count = "" if theme.count is None else f"  (documents: {theme.count:,})"
        lines.append(f"{theme.id:>4}  {theme.share:>5.1%}  {printable(theme.name)}{count}")
        details = words, phrases, _main_subthemes(theme), *theme.flags
        lines += [" " * 15 + printable(line) for line in details if line]
    return "\n".join(lines)


def _largest_first(themes: list[Theme]) -> list[Theme]:
    return sorted(shown(themes), key=lambda theme: -theme.share)


def _main_subthemes(theme: Theme) -> str:
    if len(own := _largest_first(theme.subthemes)) < 2:
        return ""
    listed = [f"{each.name} {each.share:.1%}" for each in own[:_SUBTHEMES]]
    listed += [f"{len(own) - _SUBTHEMES} more"] * (len(own) > _SUBTHEMES)
    return f"Subthemes: {'; '.join(listed)}"


def format_classes(phrases: dict[str, list[str]]) -> str:
    lines = (f"  {name}: {' | '.join(own)}" for name, own in phrases.items())
    return "\n".join(["Each class's most telling phrases:", *map(printable, lines)])


def format_topics(usage: Usage, top: int) -> str:
    """The heaviest topics, each with its id, its share of the text and its best phrases."""
    lines = ["  topic  weight  phrases"]
    for k in np.argsort(-np.array(usage.weights), kind="stable")[:top]:
        phrases = " | ".join(phrase["text"] for phrase in usage.phrases[k][:4])
        lines.append(f"  {k:>5}  {usage.weights[k]:>6.1%}  {printable(phrases)}")
    return "\n".join(lines)
