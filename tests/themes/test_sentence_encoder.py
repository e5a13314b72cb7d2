import sys

import numpy as np
import pytest
import torch

from convpgds.errors import UserError
from convpgds.features.piece_vectors import encode_pieces
from tests.themes.test_start import pieces_of
from tests.themes.texts import collection


def test_each_piece_gets_its_own_vector_whatever_the_padding(tmp_path):
    transformers = pytest.importorskip("transformers")
    corpus, pieces = pieces_of([*collection(n=20), *collection(n=20, sentences=1)])
    marks = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    (tmp_path / "vocab.txt").write_text("\n".join(words := marks + corpus.codebook.words[1:]))
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).eval()
    model.save_pretrained(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    texts = (corpus.texts[row] for row in pieces.documents)
    alone = [model(**tokenizer(text, return_tensors="pt"))[0].mean(1).detach() for text in texts]
    expected = torch.nn.functional.normalize(torch.cat(alone)).numpy()
    np.testing.assert_allclose(encode_pieces(str(tmp_path), corpus, pieces), expected, atol=1e-5)


def test_it_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UserError, match="pretrained"):
        encode_pieces("any", *pieces_of(collection(n=9)))
