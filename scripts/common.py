"""What the scripts share."""

from collections.abc import Iterable, Sequence

MODELS = ("cpfa", "conv_pgds", "bi_conv_pgds")
METHODS = ("gibbs", "sgmcmc", "hybrid")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row as soon as it is ready."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
