import numpy as np
import pytest
import torch

from convpgds.fitted.checkpoint import read_checkpoint, to_predictor
from convpgds.text import Document, batches, encode
from convpgds.training.run import train
from tests.training.tiny import best_of, corpus_of, outputs_of, planted, tiny_settings

TEXTS = [planted()[0][0], "", "zxqv blorp", "Oil", planted()[1][0], "..."]


@pytest.mark.parametrize(
    "setting", ["head=attention", "evaluation.sample=true", "inference=sgmcmc"]
)
def test_a_document_scores_the_same_alone_in_a_batch_and_after_loading(
    setting, tmp_path, monkeypatch
):
    fresh, _ = train(tiny_settings(f"out={tmp_path}", setting), corpus_of(planted()))
    loaded = to_predictor(read_checkpoint(best_of(tmp_path)))

    def scores(predictor, texts):
        corpus = encode([Document("", text) for text in texts], predictor.codebook)
        return outputs_of(predictor, corpus, corpus.test)

    together = scores(fresh, TEXTS)
    np.testing.assert_allclose(together[:, :6].sum(1), 1, rtol=1e-5)
    torch.testing.assert_close(torch.cat([scores(loaded, [text]) for text in TEXTS]), together)
    monkeypatch.setattr(batches, "CELLS", 30)
    torch.testing.assert_close(scores(loaded, TEXTS[::-1]).flip(0), together)


def test_few_filters_do_not_make_batches_huge(tmp_path, monkeypatch):
    corpus = corpus_of(planted())
    predictor, _ = train(tiny_settings(f"out={tmp_path}", "model.filters=1"), corpus)
    monkeypatch.setattr(batches, "CELLS", 6_400)
    sizes = [each.batch.n_positions for each in predictor.reader.read_all(corpus, corpus.train)]
    assert max(sizes) <= 100 + corpus.token_counts.max() < sum(sizes)
