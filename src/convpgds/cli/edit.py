"""`convpgds edit`"""

from dataclasses import replace

from convpgds.analysis.edits import apply_edits, describe_edits, parse_edits
from convpgds.cli.analysis_settings import Edit
from convpgds.cli.inputs import with_predictor
from convpgds.errors import printable
from convpgds.handwritten import read_yaml
from convpgds.predict.checkpoint import save_checkpoint
from convpgds.predict.predictor import Predictor


@with_predictor
def run(settings: Edit, predictor: Predictor) -> None:
    written, out = read_yaml(settings.edits), settings.out
    predictor.require_themes()
    edits = parse_edits(written, predictor.all_themes)
    edited = replace(predictor, all_themes=apply_edits(predictor.all_themes, edits))
    save_checkpoint(out, edited, None)
    for line in describe_edits(edits, edited.all_themes):
        print(printable(line))
    print(f"Wrote {out}, which shows {len(edited.themes)} themes. Give it as ckpt= from now on.")
