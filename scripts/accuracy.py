"""Accuracy, each figure beside its start, its peers or the truth. A section has its own --help."""

import argparse
from collections.abc import Sequence
from importlib import import_module

SECTIONS = {
    "themes": "Themes beside k-means, LDA, NMF and BERTopic",
    "theme-sizes": "Whether themes have their true sizes",
    "theme-methods": "Themes by each method of inference, from one start",
    "few-labels": "Classes from a few labels, from seeds or from suggested labels",
    "attribution": "A preset's start and teacher, beside the trained model",
    "peers": "Other classifiers on a preset's splits and labels",
    "models": "Every model under every method",
    "faithfulness": "Explanations, by deleting the sentences that they rank highest",
    "passages": "Passages, in documents glued from articles of known classes",
    "trends": "How often the intervals of `trends` hold the truth",
    "effects": "How often the intervals of `effects` hold the truth, and its false alarms",
    "prevalence": "How often the intervals of `prevalence` hold the coders' shares",
    "updates": "An update beside a fresh fit",
    "recovery": "Finding planted phrases, and their order",
    "simplex": "Each simplex step beside the exact posterior",
}


def main(arguments: Sequence[str] | None = None) -> None:
    layout = {"formatter_class": argparse.RawDescriptionHelpFormatter}
    listed = "\n".join(f"  {name:<15}{purpose}" for name, purpose in SECTIONS.items())
    parser = argparse.ArgumentParser(description=f"{__doc__}\n\n{listed}", **layout)
    parser.add_argument("section", choices=SECTIONS, metavar="SECTION")
    parser.add_argument("rest", nargs=argparse.REMAINDER, metavar="...")
    chosen = parser.parse_args(arguments)

    section = import_module(f"scoring.{chosen.section.replace('-', '_')}")
    own = argparse.ArgumentParser(
        f"{parser.prog} {chosen.section}", description=section.__doc__, **layout
    )
    section.add_arguments(own)
    section.run(own.parse_intermixed_args(chosen.rest))


if __name__ == "__main__":
    main()
