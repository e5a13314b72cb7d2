import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds.errors import UserError
from convpgds.features import encoders
from convpgds.features.encoders import ENGLISH, Pretrained, encode_with, sentence_transformer
from convpgds.features.provenance import Provenance
from convpgds.features.quantised import QuantisedBert
from convpgds.features.vectoriser import PROBES, make_vectoriser, open_encoder
from tests.features.encoders import complaints, write_bert

TEXTS = [*complaints(60), "late", "", "refund " * 500, "torn seam", "駅"]


@pytest.fixture(scope="module")
def quantised(bert):
    return QuantisedBert(bert)


def test_the_quantised_model_matches_its_plain_twin(bert, quantised):
    plain = sentence_transformer(bert, "cpu").encode(TEXTS)
    errors = np.linalg.norm(quantised.encode(TEXTS) - plain, axis=1)
    assert errors.max() < 0.1 * np.linalg.norm(plain - plain.mean(0), axis=1).mean()


@settings(max_examples=15)
@given(rows=st.lists(st.sampled_from(range(len(TEXTS))), min_size=1), threads=st.integers(1, 3))
def test_a_vector_is_the_same_in_any_batch_and_on_any_threads(quantised, rows, threads):
    whole, usual = quantised.encode(TEXTS), torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        np.testing.assert_array_equal(quantised.encode([TEXTS[row] for row in rows]), whole[rows])
    finally:
        torch.set_num_threads(usual)


def test_the_english_default_knows_subjects_and_is_one_model_in_8_bits_and_32():
    texts = [
        "no jobs",
        "unemployment is rising",
        "my card was declined",
        "bad \ud83d half",
        *PROBES,
    ]
    vectoriser = make_vectoriser("auto", texts[:3])
    vectors = vectoriser.encode(texts)
    assert vectoriser.encoder.name == ENGLISH
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    folder = vectoriser.encoder.folder
    plain = Provenance.of(vectoriser).reopen(folder)
    assert not plain.encoder.is_quantised
    assert (plain.encode(texts) * vectors).sum(1).min() > 0.99
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(vectoriser)).encode(texts), vectors)


@pytest.mark.gpu
def test_a_gpu_gives_the_cpus_vectors(bert):
    on_cpu = encode_with(sentence_transformer(bert, "cpu"), TEXTS)  # which fills no cache
    on_gpu = Pretrained.from_folder(bert, "cuda")
    np.testing.assert_allclose(on_gpu.encode(TEXTS), on_cpu, atol=2e-3)
    assert encoders._load(on_gpu).device.type == "cuda"


def test_a_gpu_that_is_listed_but_does_not_work_leaves_it_to_the_cpu(bert, monkeypatch, caplog):
    def fail():
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(torch.cuda, "_lazy_init", fail)
    vectors = Pretrained.from_folder(bert, "cuda:99").encode(TEXTS)
    on_cpu = encode_with(sentence_transformer(bert, "cpu"), TEXTS)
    np.testing.assert_allclose(vectors, on_cpu, atol=2e-3)
    assert Pretrained(ENGLISH, "", bert, "cuda:99").is_quantised
    assert caplog.text.count("Encoding on the CPU") == 1


def test_a_model_keeps_its_own_pooling(tmp_path):
    from transformers import AutoModel, AutoTokenizer

    folder = write_bert(tmp_path / "model", pooling="cls")
    tokens = AutoTokenizer.from_pretrained(folder)(TEXTS[:3], return_tensors="pt")
    first = AutoModel.from_pretrained(folder)(**tokens).last_hidden_state[:, 0].detach()
    vectors = open_encoder(f"hf:{folder}").encode(TEXTS[:3])
    np.testing.assert_allclose(vectors, torch.nn.functional.normalize(first), atol=1e-3)


def test_a_second_run_loads_no_model_and_another_revision_shares_nothing(bert, monkeypatch):
    model = Pretrained.from_folder(bert)
    first = model.encode(TEXTS)
    monkeypatch.setattr(encoders, "_load", lambda _: 1 / 0)
    np.testing.assert_array_equal(Pretrained.from_folder(bert).encode(TEXTS[::-1]), first[::-1])
    with pytest.raises(ZeroDivisionError):
        replace(model, revision="0" * 40).encode(TEXTS)


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("asks", ["modules.json", "config.json"])
def test_a_models_own_code_is_refused(bert, tmp_path, asks, hub):
    folder, mark = shutil.copytree(bert, tmp_path / "model"), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w').close()\nclass Own: pass")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Own", "AutoModel": "own.Own"}}
    changes = {
        "modules.json": lambda modules: modules[1].update(type="own.Own"),
        "config.json": lambda config: config.update(own),
    }
    edit(folder / asks, changes[asks])
    with pytest.raises(UserError, match="Cannot load the sentence encoder"):
        Pretrained.from_folder(folder).encode(["late"])
    assert not mark.exists()


def test_a_model_cannot_name_an_attention_kernel_to_download(bert, tmp_path, hub):
    folder = shutil.copytree(bert, tmp_path / "model")
    keys = ["attn_implementation", "_attn_implementation", "_attn_implementation_internal"]
    edit(folder / "config.json", lambda config: config.update(dict.fromkeys(keys, "some/kernel")))
    vectors = [Pretrained.from_folder(each).encode(["late"]) for each in (folder, bert)]
    np.testing.assert_array_equal(*vectors)
    assert hub.asked == []


@pytest.mark.parametrize(
    ("file", "fault"),
    [("1_Pooling/pytorch_model.bin", "no safetensors"), ("model.safetensors", "")],
)
def test_pickled_and_damaged_weights_are_refused(bert, tmp_path, file, fault):
    folder = shutil.copytree(bert, tmp_path / "model")
    (folder / file).write_bytes(b"not weights")
    with pytest.raises(UserError, match=f"Cannot load the sentence encoder.*{fault}"):
        Pretrained.from_folder(folder).encode(["late"])


@pytest.mark.parametrize("choice", ["", "./absent", "/absent/model", "a b", 3, True, dict, b"name"])
def test_what_is_no_encoder_is_refused_without_asking_the_hub(choice, hub):
    with pytest.raises(UserError, match="sentence_encoder is"):
        open_encoder(choice)
    assert hub.asked == []


def test_the_fast_path_needs_no_transformers_and_reports_to_nobody():
    code = (
        "import os, sys, convpgds.features.provenance, convpgds.features.quantised;"
        "print('transformers' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert done.stdout.split() == [b"False", b"1"]
