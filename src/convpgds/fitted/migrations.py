"""Bringing the content of an older checkpoint up to date. Settings that it lacks get defaults."""

from typing import Any

from convpgds.features.provenance import Provenance


def migrate(content: dict[str, Any]) -> dict[str, Any]:
    """In place. Each step is harmless to content that has had it."""
    for step in (_to_version_2, _to_version_3, _to_version_4):
        step(content)
    return content


def _to_version_2(content: dict[str, Any]) -> None:
    content["config"]["optimizer"].setdefault("output_rate", None)
    content.setdefault("themes", [])


def _to_version_3(content: dict[str, Any]) -> None:
    content.setdefault("probe_reads_words", False)


def _to_version_4(content: dict[str, Any]) -> None:
    """The config becomes a `Plan`. Which texts the model saw is unknown, as are themes' counts."""
    content.setdefault("seen", None)
    content.setdefault("text_classifier", None)
    content.setdefault("baseline", None)
    content["config"].setdefault("text_classifier", False)
    content.setdefault("scope", None)
    content.setdefault("chains", [])
    content.setdefault("cross_validation", {})
    content["themes"] = [{"count": None, "subthemes": []} | each for each in content["themes"]]
    config, classes = content["config"], content["codebook"]["classes"]
    if "vectors" not in content:  # an encoder only started the themes, which then read words alone
        content["vectors"], config["sentence_encoder"] = Provenance("none").state(), None
    trainer = config["trainer"]  # null, -1 and a precision of 32 stood for the defaults
    for key in ("max_steps", "max_epochs", "min_steps", "min_epochs", "val_check_interval"):
        if trainer.get(key) == -1:
            trainer[key] = None
    for key, spellings in (("log_every_n_steps", (None, -1)), ("precision", (32, "32"))):
        if key in trainer and trainer[key] in spellings:
            del trainer[key]
    if "classifier" in config:
        return
    config.pop("choose_themes", None)
    config["model"].setdefault("subthemes", 0)
    config["evaluation"].setdefault("second_subject", 0.0)
    if config["model"].get("themes") and "chunks" in (content["progress"] or {}):
        content["progress"]["chunks"] = []  # Gibbs now reads distinct texts, and assigns them anew
    tied = config["tie_themes"] = bool(config.get("tie_themes"))
    seeded = config.setdefault("seed_words", {})
    config["theme_names"] = list(dict.fromkeys([*(classes if tied else ()), *seeded]))
    if any(name.startswith("head.") for name in content["model"]):
        config["classifier"] = "head"
    else:
        config["classifier"] = "themes" if tied else "probe" if len(classes) > 1 else None
