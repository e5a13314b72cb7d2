"""`convpgds edit`"""

from dataclasses import replace

from convpgds.analysis.edits import apply_edits, describe_edits, parse_edits
from convpgds.cli.analysis_settings import Edit
from convpgds.cli.inputs import open_predictor
from convpgds.errors import UserError, printable
from convpgds.handwritten import read_yaml
from convpgds.predict.checkpoint import save_checkpoint
from convpgds.runs import protect_inputs


def run(settings: Edit) -> None:
    written, out = read_yaml(settings.edits), settings.out
    protect_inputs([out], [settings.edits])
    predictor = open_predictor(settings)
    predictor.require_themes()
    edits = parse_edits(written, predictor.all_themes)
    edited = replace(predictor, all_themes=apply_edits(predictor.all_themes, edits))
    if out.exists() and not settings.overwrite:
        raise UserError(f"{out} exists. Give another out=, or overwrite=true to replace it.")
    save_checkpoint(out, edited, None)
    for line in describe_edits(edits, edited.all_themes):
        print(printable(line))
    print(f"Wrote {out}, which shows {len(edited.themes)} themes. Give it as ckpt= from now on.")
