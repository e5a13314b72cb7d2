"""Release 0.1's commands, keys, options and documented Python names go on working.

The fixture lists its keys with their defaults. Its files are opened in the tests of each format.
"""

import json
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name

import pytest

from convpgds.cli.main import COMMANDS
from convpgds.config.overrides import load_settings
from convpgds.config.presets import CONFIG_FOLDER
from convpgds.config.schema import to_plain

RELEASED = json.loads((Path(__file__).parents[1] / "fixtures" / "interface_0_1.json").read_bytes())

NAMES = {
    "convpgds:UserError": None,
    "convpgds:HurdleTucker": None,
    "convpgds:ConvPGDS": "filters width model inference loss max_steps seed overrides verbose",
    "convpgds:ConvPGDS.fit": "self texts labels",
    "convpgds:ConvPGDS.transform": "self texts",
    "convpgds:ConvPGDS.predict": "self texts",
    "convpgds:ConvPGDS.predict_proba": "self texts",
    "convpgds:ConvPGDS.score": "self texts labels sample_weight",
    "convpgds:ConvPGDS.explain": "self texts label",
    "convpgds:ConvPGDS.topics": "self",
    "convpgds:ConvPGDS.transitions": "self direction",
    "convpgds:ConvPGDS.save": "self path",
    "convpgds:ConvPGDS.load": "checkpoint backend",
    "convpgds.inference.elbo:Posterior": "log_means shape_logits",
    "convpgds.networks.encoder:Encoder.forward": "self batch model",
    "convpgds.networks.encoder:filter_responses": "batch model words",
    "convpgds.networks.heads:Attention": "words sentences",
    "convpgds.networks.heads:Head": "n_filters n_classes",
    "convpgds.networks.heads:Head.attend": "self batch inputs",
    "convpgds.networks.heads:even_attention": "batch",
    "convpgds.networks.heads:group_softmax": "scores groups n_groups",
    "convpgds.text:DataSettings": None,
    "convpgds.text:prepare": "settings seed codebook",
    "convpgds.tucker.example:example_table": None,
}


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_each_key_takes_its_released_default(command):
    keys = {k: "a" if v == "???" else v for k, v in RELEASED["commands"][command].items()}
    keys["out"] = {"topics": "a.json", "report": "a.html"}.get(command, "a")
    if command == "tucker":
        del keys["sweeps"]  # null no longer stands for its default
    kind = resolve_name(f"convpgds.{COMMANDS[command][0]}")
    config = to_plain(load_settings(kind, [f"{k}={json.dumps(v)}" for k, v in keys.items()]))
    for key, value in keys.items():
        group, _, name = key.rpartition(".")
        assert (config[group] if group else config)[name] == value, key


def test_each_option_is_still_shipped():
    shipped = {f"{path.parent.name}={path.stem}" for path in CONFIG_FOLDER.glob("*/*.yaml")}
    assert set(RELEASED["options"]) <= shipped


@pytest.mark.parametrize("name", NAMES)
def test_a_documented_name_keeps_its_arguments_in_order(name):
    found = resolve_name(name)
    assert callable(found)
    if arguments := (NAMES[name] or "").split():
        assert [each for each in signature(found).parameters if each in arguments] == arguments
