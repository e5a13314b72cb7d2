import gzip
import io
import pickle
import zipfile

import numpy as np
import pytest
import torch
from sklearn.preprocessing import normalize

from convpgds.errors import UserError
from convpgds.features.pretrained_words import pretrained_vectors
from convpgds.features.sample import Sample
from convpgds.features.word_vectors import cluster_words, corpus_vectors
from tests.training.tiny import corpus_of, learner_for, planted

WORDS = ["<unk>", "oil", "absent", "sails", "café", "rice"]
SPELLINGS = ["Oil", "oil", "OIL", "Sails", "other", "café", "rice"]  # as the file has them
USED = [1, 3, 5, 6]
VECTORS = np.random.default_rng(0).normal(size=(len(SPELLINGS), 3)).astype("<f4")

ROWS = list(zip(SPELLINGS, VECTORS, strict=True))
GLOVE = "".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in ROWS)
HEADER = f"{len(ROWS)} 3\n"
FILES = {
    "glove.txt": f"{GLOVE}oil rig 1 2 3\n".encode(),
    "glove.txt.gz": gzip.compress(GLOVE.encode()),
    "word2vec.vec": (HEADER + GLOVE).replace("\n", " \r\n").encode("utf-8-sig"),
    "word2vec.bin": HEADER.encode()
    + b"".join(b"%s %s\n" % (w.encode(), v.tobytes()) for w, v in ROWS),
    "gensim.bin": HEADER.encode() + b"".join(b"%s %s" % (w.encode(), v.tobytes()) for w, v in ROWS),
}


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


FILES["bad_byte.txt"] = b"caf\xc3 1 2 3\n" + GLOVE.encode()
FILES["tabs.tsv"] = GLOVE.replace(" ", "\t").encode()
FILES["gensim.bin.gz"] = gzip.compress(FILES["gensim.bin"])
FILES["glove.zip"] = zipped({"README": "About", "glove.txt": GLOVE})
FILES["binary.zip"] = zipped({"model.bin": FILES["gensim.bin"]})


def assert_same_angles(found, source):
    expected = normalize(source - source.mean(0))
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-4)


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_files_vectors(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    vectors = pretrained_vectors(str(tmp_path / name), WORDS, 8)
    assert not vectors[[0, 2]].any()
    assert_same_angles(vectors[[1, 3, 4, 5]], VECTORS[USED])
    assert pretrained_vectors(str(tmp_path / name), WORDS, 2).shape == (6, 2)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"other 1 2\n", "none of the vocabulary"),
        ("a.txt", b"oil 1 2\nrice 1\n", "differ in length"),
        ("a.txt", b"oil 1 nan\nrice 1 2\n", "not finite"),
        ("a.bin", FILES["gensim.bin"][:-5], "binary word2vec"),
        ("a.bin", b"", "binary word2vec"),
        ("a.bin", b"999999999999 0\n", "binary word2vec"),
        ("a.bin", b"\xba\x16\x4f\x2f\x0c\0\0\0", r"fastText model.*\.vec"),
        ("a.txt", b"1 2\noil \0\0\x80?\0\0\x80?", r"named \.bin"),
        ("a.txt", b"oil 0,5 1,5\n", "row 1: expected a word and its numbers"),
        ("a.txt", b"\n" * 20_000, "expected a word and its numbers"),
        ("a.txt", GLOVE.encode("utf-16"), "UTF-16"),
        ("a.model", pickle.dumps({}), "a pickle"),
        ("a.zip", b"PK no more", "as a zip"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_explained(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=cause):
        pretrained_vectors(str(tmp_path / name), WORDS, 8)


def test_one_file_of_several_in_a_zip_is_chosen_by_name(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"2d.txt": "oil 1 2", "3d.txt": GLOVE}))
    with pytest.raises(UserError, match=r"holds 2d\.txt, 3d\.txt.*a\.zip/2d\.txt"):
        pretrained_vectors(f"{tmp_path}/a.zip", WORDS, 8)
    assert pretrained_vectors(f"{tmp_path}/a.zip/3d.txt", WORDS, 8).shape == (6, 3)


def test_the_encoder_starts_from_the_vectors(tmp_path):
    (tmp_path / "glove.txt").write_bytes(FILES["glove.txt"])
    corpus = corpus_of(planted())
    learner = learner_for(corpus, f"word_vectors={tmp_path}/glove.txt")
    rows = corpus.codebook.word_numbers(["oil", "sails", "rice"]).tolist()
    start = learner.model.encoder.word_table.weight.detach()[rows, :3].numpy()
    assert_same_angles(normalize(start), VECTORS[[1, 3, 6]])


def test_a_hugging_face_folder_gives_means_of_word_pieces(tmp_path):
    import transformers

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "oil", "sail", "##s", "rice"]
    (tmp_path / "vocab.txt").write_text("\n".join(pieces))
    torch.manual_seed(0)
    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(pieces), **sizes))
    model.save_pretrained(tmp_path)
    table = model.get_input_embeddings().weight.detach().numpy()
    vectors = pretrained_vectors(f"hf:{tmp_path}", ["oil", "sails", "rice"], 4)
    assert_same_angles(vectors, np.stack([table[5], table[6:8].mean(0), table[8]]))


def test_words_that_share_documents_share_a_cluster():
    rows = [("olive oil rice", None), ("iron anchor sails", None)] * 10 + [("oil sails", None)]
    corpus = corpus_of(rows)
    homes = cluster_words(
        corpus_vectors(Sample.of_training(corpus), 1)[1:],
        corpus.word_counts(corpus.train)[1:],
        2,
        0,
    )
    food, sea = (set(homes[corpus.codebook.word_numbers(row[0].split()) - 1]) for row in rows[:2])
    assert len(food) == len(sea) == 1
    assert food != sea
