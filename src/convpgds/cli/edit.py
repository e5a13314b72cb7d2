"""`convpgds edit`"""

from dataclasses import replace

from convpgds.cli.analysis_settings import Edit
from convpgds.cli.inputs import with_predictor
from convpgds.errors import printable
from convpgds.fitted.checkpoint import save_checkpoint
from convpgds.fitted.predictor import Predictor
from convpgds.io.yaml_files import read_yaml
from convpgds.themes.editing import apply_edits, describe_edits
from convpgds.themes.edits import parse_edits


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
