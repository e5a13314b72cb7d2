import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from convpgds.training.stream import Shuffled, Stream
from tests.training.tiny import corpus_of, planted


@given(st.integers(1, 40), st.integers(1, 50), st.integers(0, 3))
def test_a_pass_repeats_no_document_and_needs_no_earlier_step(n, size, epoch):
    passes = Shuffled(np.arange(n) * 3, size, key=7)
    steps = range(epoch * passes.batches_in_a_pass, (epoch + 1) * passes.batches_in_a_pass)
    seen = np.concatenate([passes.at(step) for step in steps])
    assert len(set(seen)) == len(seen) > n - size
    assert np.array_equal(Shuffled(np.arange(n) * 3, size, 7).at(steps[-1]), passes.at(steps[-1]))


def test_processes_share_out_the_joint_batch():
    corpus = corpus_of(planted())
    alone, shared = Stream(corpus, corpus.train, 6, 1), Stream(corpus, corpus.train, 2, 1, 3)
    for step in (0, 9):
        whole, parts = alone.at(step), [shared.at(step, rank) for rank in range(3)]
        keys = [key for part in parts for key in part.random.batch.keys.tolist()]
        assert sorted(keys) == sorted(whole.random.batch.keys.tolist())
        assert {part.rho for part in parts} == {whole.rho}
