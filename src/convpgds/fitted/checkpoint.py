"""The checkpoint format: tensors and plain data, which suffice to predict and to resume.

Version 4 is a dictionary of:

- `config`, `codebook`, `word_counts`: the plan, and how text becomes numbers
- `fingerprint`: a hash of the training corpus and its split
- `model`: the running mean of every tensor of `networks.assembly.Model`
- `usage`, `temperature`, `probe`: the other fields of `predictor.Predictor`
- `probe_reads_words`: one more of them; versions 1 and 2 lack it
- `themes`: a record for each `themes.Theme`; version 1 has none, and 2 and 3 no subthemes or counts
- `seen`: a record for each `seen.Seen`, or None where that is unknown, as in versions 1 to 3
- `vectors`: the `Provenance` of the vectors that the model reads; versions 1 to 3 have none
- `text_classifier`, `baseline`: the state of any `TextClassifier`; versions 1 to 3 have none
- `scope`, `cross_validation`: any `Scope` of the classes, and the scores of tied ones; likewise
- `chains`: the `model` and `themes` of each further chain; versions 1 to 3 have none
- `progress`: the step, the current draw and all else that only resuming needs; or None
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from convpgds.config.plan import Plan
from convpgds.config.schema import from_plain, to_plain
from convpgds.errors import UserError
from convpgds.features.provenance import Provenance
from convpgds.features.source import Source, encoding_device
from convpgds.fitted.migrations import migrate
from convpgds.fitted.phrases import Usage
from convpgds.fitted.predictor import Chain, Predictor
from convpgds.fitted.seen import Seen
from convpgds.io.staging import complete_around
from convpgds.io.storage import load_versioned, save_versioned
from convpgds.kernels import load_kernels
from convpgds.kernels.devices import backend_on
from convpgds.labels.classifiers import Probe
from convpgds.labels.linear import Linear
from convpgds.labels.scope import Scope
from convpgds.labels.text_classifier import TextClassifier
from convpgds.networks.assembly import Model
from convpgds.text import Codebook, Corpus
from convpgds.themes.records import Theme

KIND, VERSION = "convpgds text checkpoint", 4

Content = dict[str, Any]

_FIELDS = {"config", "codebook", "word_counts", "fingerprint", "model", "usage", "temperature"}
_FIELDS |= {"probe", "progress"}
_LATER_FIELDS = {"themes", "probe_reads_words", "seen", "vectors", "text_classifier", "baseline"}
_LATER_FIELDS |= {"chains", "scope", "cross_validation"}
_FIELDS |= _LATER_FIELDS
# With its own mark, Lightning opens the file too.
_MARKS = {"format": KIND, "format_version": VERSION, "pytorch-lightning_version": "2.6.0"}

# What a resumed run cannot change. A Gibbs chain's counts belong to one link and one delta.
_FIXED = ["model.directions", "model.filters", "model.width", "model.anchor", "loss.name"]
_FIXED += ["model.themes", "model.background", "inference.method", "inference.simplex_step"]
_FIXED += ["model.subthemes", "loss.halves"]
_FIXED_FOR_GIBBS = ["inference.link", "inference.draw_scales"]


def to_content(predictor: Predictor, progress: dict[str, Any] | None) -> Content:
    return _MARKS | {
        "config": to_plain(predictor.plan),
        "codebook": predictor.codebook.to_plain(),
        "word_counts": torch.from_numpy(predictor.word_counts),
        "fingerprint": predictor.fingerprint,
        "model": dict(predictor.model.state_dict()),
        "usage": predictor.usage._asdict(),
        "temperature": predictor.temperature,
        "probe": predictor.probe and predictor.probe.linear._asdict(),
        "probe_reads_words": bool(predictor.probe and predictor.probe.reads_words),
        "themes": [asdict(theme) for theme in predictor.all_themes],
        "seen": [each._asdict() for each in predictor.seen or ()] or None,
        "vectors": predictor.source.provenance.state(),
        "text_classifier": predictor.text_classifier and predictor.text_classifier.state(),
        "baseline": predictor.baseline and predictor.baseline.state(),
        "scope": predictor.scope and predictor.scope.state(),
        "cross_validation": predictor.cross_validation,
        "chains": [
            {"model": dict(model.state_dict()), "themes": [*map(asdict, themes)]}
            for model, themes in predictor.chains
        ],
        "progress": progress,
    }


def save_checkpoint(path: Path, predictor: Predictor, progress: dict[str, Any] | None) -> None:
    write_checkpoint(path, to_content(predictor, progress))


def write_checkpoint(path: Path, content: Content) -> None:
    save_versioned(path, KIND, VERSION, _MARKS | {name: content[name] for name in sorted(_FIELDS)})


def read_checkpoint(path: Path | str) -> Content:
    path = Path(str(path)).expanduser()
    complete_around(path)
    if path.is_dir():
        raise UserError(f"{path} is a folder; give a file such as checkpoints/best.ckpt.")
    content = load_versioned(path, KIND, VERSION)
    if missing := sorted(_FIELDS - content.keys() - _LATER_FIELDS):
        raise UserError(f"{path} is damaged: it lacks {', '.join(missing)}.")
    return migrate(_MARKS | content)


def without_tokens(content: Content) -> Content:
    """For any file but the one to resume: a Gibbs sampler's state is the training text itself."""
    return content | {"progress": None} if "chunks" in (content["progress"] or {}) else content


def plan_of(content: Content) -> Plan:
    """Stored values never pass through OmegaConf, whose interpolations would run."""
    rules = Codebook.from_plain(content["codebook"]).tokenizer.rules
    return from_plain(Plan, content["config"], stored=True).with_rules(rules)


def provenance_of(content: Content) -> Provenance:
    provenance = Provenance.from_state(content["vectors"])
    if provenance.size != content["config"].get("vector_size", 0):
        raise UserError("The checkpoint is damaged: its record of vectors does not fit its model.")
    return provenance


def check_resumable(content: Content, plan: Plan, corpus: Corpus) -> None:
    if content["progress"] is None:
        raise UserError("The checkpoint was saved for prediction only, and cannot be resumed.")
    if content["fingerprint"] != corpus.fingerprint:
        raise UserError("Cannot resume: the data or its split differs from the checkpoint's.")
    stored, given = to_plain(plan_of(content)), to_plain(plan)
    named = [(each["tie_themes"], each["model"]["seeds"]) for each in (stored, given)]
    if named[0] != named[1] or stored["seed_words"] != given["seed_words"]:
        raise UserError("Cannot resume with other seeds or tie_themes than the checkpoint has.")
    keys = [*_FIXED, *(_FIXED_FOR_GIBBS if plan.inference.method == "gibbs" else ())]
    keys += [f"{group}.{key}" for group in ("encoder", "head") for key in stored[group]]
    for group, key in (each.split(".", 1) for each in keys):
        if given[group].get(key) != stored[group][key]:
            raise UserError(
                f"Cannot resume with {group}.{key}={given[group].get(key)}: the checkpoint has "
                f"{stored[group][key]}."
            )


def to_predictor(
    content: Content,
    plan: Plan | None = None,
    backend: str = "cpu",
    device: str = "cpu",
    source: Source | None = None,
) -> Predictor:
    """`plan` and `source` replace the stored ones."""
    plan = plan or plan_of(content)
    codebook = Codebook.from_plain(content["codebook"])

    def model_of(chain: Content) -> Model:
        model = Model.from_plan(plan, len(codebook.words), len(codebook.classes))
        try:
            model.load_state_dict(chain["model"])
        except RuntimeError as error:  # such as after a change to the user's own encoder
            cause = " ".join(str(error).splitlines()[1].split())
            raise UserError(f"The checkpoint's tensors do not fit its model. {cause}") from error
        return model.requires_grad_(False).eval().to(device)

    sizes = len(codebook.classes), plan.vector_size
    return Predictor(
        plan,
        codebook,
        content["word_counts"].numpy(),
        content["fingerprint"],
        model_of(content),
        load_kernels(backend_on(backend, device), device),
        Usage(**content["usage"]),
        content["temperature"],
        content["probe"] and Probe(Linear(**content["probe"]), content["probe_reads_words"]),
        [Theme.from_plain(record) for record in content["themes"]],
        seen=content["seen"] and [Seen(**record) for record in content["seen"]],
        source=source or Source(provenance_of(content), device=encoding_device(backend)),
        scope=content["scope"] and Scope.from_state(content["scope"], *sizes),
        cross_validation=content["cross_validation"],
        chains=[
            Chain(model_of(chain), [*map(Theme.from_plain, chain["themes"])])
            for chain in content["chains"]
        ],
        text_classifier=content["text_classifier"]
        and TextClassifier.from_state(content["text_classifier"], *sizes),
        baseline=content["baseline"] and TextClassifier.from_state(content["baseline"], *sizes),
    )
