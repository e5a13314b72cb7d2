"""`convpgds update`"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from convpgds.analysis.scorecard import save_metrics
from convpgds.cli.analysis_settings import Update
from convpgds.cli.columns import COMPARED, OF_A_ROW, new_data
from convpgds.cli.display import warn
from convpgds.cli.inputs import inputs_of, open_predictor
from convpgds.cli.outputs import THEME_FILES, write_themes
from convpgds.errors import UserError
from convpgds.fitted.checkpoint import save_checkpoint
from convpgds.fitted.predictor import Predictor
from convpgds.io.runs import claim_folder, keep_out_of
from convpgds.io.tables import write_table
from convpgds.text import DataSettings, prepare
from convpgds.training.updating.changes import format_changes
from convpgds.training.updating.update import UNUSED_LABELS, update, with_trained_tokens

CHECKPOINT, CHANGES = "checkpoints/best.ckpt", "changes.csv"
FILES = (CHECKPOINT, CHANGES, "metrics.json", *THEME_FILES)


def run(settings: Update) -> None:
    out = settings.out
    predictor = open_predictor(settings)
    if out.resolve() / "checkpoints" == settings.ckpt.resolve().parent:
        raise UserError(f"{out} holds the run to go on from; give another out=.")
    data = _new_data(settings, predictor)
    keep_out_of(data.path, out)
    inputs = inputs_of(settings, predictor)
    with claim_folder(out, FILES, settings.overwrite, inputs) as (_, folder):
        corpus = prepare(data, predictor.plan.seed, predictor.codebook)
        result = update(predictor, corpus, settings.new_themes, settings.new_words, progress=True)
        stored = replace(result.predictor.plan, data=data, out=out)
        later = replace(result.predictor, plan=stored)
        print(result.corpus.summary())
        if later.themes:
            write_themes(folder, later, result.corpus)
            write_table(folder / CHANGES, [result.changes])
            print(f"\n{format_changes(result.changes)}\n")
        save_checkpoint(folder / CHECKPOINT, later, None)
        save_metrics(folder, result.counts, result.corpus)
    words, themes = result.counts["update/new_words"], result.counts["update/new_themes"]
    print(f"New words: {words:,}. New themes: {themes}.")
    if result.corpus.labelled.any():
        warn(UNUSED_LABELS)
    print(f"Saved in {out}. Give ckpt={out / CHECKPOINT} from now on.")


def _new_data(settings: Update, predictor: Predictor) -> DataSettings:
    """Every row is learned from, unless a split column or the user says otherwise."""
    data = new_data(settings, predictor, (*OF_A_ROW, *COMPARED, "keep"))
    ours: dict[str, Any] = {
        "test_share": 0,
        "validation_share": 0,
        "labelled": predictor.plan.data.labelled,
    }
    data = replace(data, **{key: settings.named("data").get(key, ours[key]) for key in ours})
    path = data.path and str(Path(data.path).resolve())
    return with_trained_tokens(replace(data, path=path), predictor)
