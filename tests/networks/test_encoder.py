import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from convpgds.kernels.batch import Batch, offsets_of
from convpgds.kernels.records import left_padding
from convpgds.kernels.reference.recurrence import recur
from convpgds.model.settings import ModelSettings
from convpgds.model.state import Globals
from convpgds.networks.encoder import ConvRecurrentEncoder, filter_responses

N_WORDS = 7
SENTENCES = st.lists(st.integers(0, N_WORDS - 1), min_size=1, max_size=5)
DOCUMENTS = st.lists(st.lists(SENTENCES, max_size=4), min_size=1, max_size=4).filter(any)


def batch_of(documents):
    """From lists of sentences, each a list of words."""
    sentences = [sentence for document in documents for sentence in document]
    words = torch.tensor([word for sentence in sentences for word in sentence], dtype=torch.long)
    sizes = (
        torch.tensor(list(map(len, each)), dtype=torch.long) for each in (sentences, documents)
    )
    return Batch.of_text(words, *map(offsets_of, sizes), torch.arange(len(documents)))


def globals_of(**sizes):
    torch.manual_seed(0)
    state = Globals(ModelSettings(filters=3, **sizes), N_WORDS)
    state.start_filters(torch.ones(N_WORDS), None, key=0)
    state.factor_weights.uniform_(0.1, 1)
    return state


def encoder_of(state, **options):
    return ConvRecurrentEncoder(state, embedding_size=4, hidden_size=5, context_size=3, **options)


@settings(max_examples=25)
@given(DOCUMENTS, st.booleans())
def test_packing_equals_a_gru_on_each_document(documents, bidirectional):
    torch.manual_seed(0)
    gru, batch = torch.nn.GRU(2, 3, bidirectional=bidirectional), batch_of(documents)
    inputs = torch.randn(batch.n_sentences, 2, requires_grad=True)
    packed = recur(batch, gru, inputs)
    plain = torch.cat([gru(own)[0] for own in inputs.split(list(map(len, documents))) if len(own)])
    assert_close(packed, plain)
    wanted, weights = [inputs, *gru.parameters()], torch.randn_like(plain)
    assert_close(*(torch.autograd.grad(states, wanted, weights) for states in (packed, plain)))


@settings(max_examples=25)
@given(DOCUMENTS, st.integers(0, 2), st.integers(1, 4))
def test_a_document_is_encoded_the_same_alone_and_in_a_batch(documents, directions, width):
    state = globals_of(directions=directions, width=width)
    encoder = encoder_of(state, word_dropout=0.5).eval()
    alone = [encoder(batch_of([document]), state) for document in documents if document]
    joined = [torch.cat(parts, 1) for parts in zip(*alone, strict=True)]
    assert_close(list(encoder(batch_of(documents), state)), joined)


def test_each_layer_looks_only_along_its_own_chain():
    state = globals_of(directions=2)
    encoder = encoder_of(state).eval()
    first, second = (encoder(batch_of([[[1], [word], [3]]]), state).log_means for word in (2, 4))
    assert (first != second).any(2).tolist() == [[False, True, True], [True, True, False]]


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_filter_responses_equal_a_plain_loop(width):
    state, sentences = globals_of(width=width), [[1, 2, 3, 0, 5], [6], [4, 4]]
    shares = state.filters * state.factor_weights.sum(0)
    shares /= shares.sum((1, 2), keepdim=True)
    expected = []
    for words in sentences:
        for position in range(len(words)):
            under = {f: position + f - left_padding(width) for f in range(width)}
            expected.append(
                sum(shares[words[i], f] for f, i in under.items() if 0 <= i < len(words))
            )
    batch = batch_of([sentences])
    assert_close(filter_responses(batch, state, batch.words), torch.stack(expected))
