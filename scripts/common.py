"""What the scripts that train text models share."""

from collections.abc import Iterable, Sequence
from tempfile import TemporaryDirectory

from convpgds.config.overrides import load_settings
from convpgds.config.request import Request
from convpgds.fitted.predictor import Predictor
from convpgds.text import Corpus, prepare
from convpgds.training.run import train

MODELS = ("cpfa", "conv_pgds", "bi_conv_pgds")
METHODS = ("gibbs", "sgmcmc", "hybrid")


def run_quietly(
    *overrides: str, corpus: Corpus | None = None
) -> tuple[Predictor, Corpus, dict[str, float]]:
    """Train as `convpgds train` would, and keep no files."""
    with TemporaryDirectory() as out:
        quiet = [f"out='{out}'", "trainer.enable_progress_bar=false"]
        settings = load_settings(Request, [*overrides, *quiet])
        if corpus is None:
            corpus = prepare(settings.data, settings.seed)
        predictor, metrics = train(settings, corpus, say=lambda _: None)
    return predictor, corpus, metrics


def data_overrides(name: str, path: str | None) -> list[str]:
    """A named data set, downloaded unless there is a path."""
    return [f"data={name}", *([f"data.path='{path}'"] if path else [])]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row as soon as it is ready."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
