import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds.errors import UserError
from convpgds.kernels import load_kernels
from convpgds.kernels.batch import group_sums
from convpgds.kernels.keys import derive
from convpgds.kernels.records import Counts
from tests.worlds import CPU, random_text

quick = settings(derandomize=True, deadline=None, max_examples=50)
documents = st.lists(st.lists(st.integers(1, 6), max_size=4), min_size=1, max_size=4)


@quick
@given(documents)
def test_a_batch_knows_where_each_token_lies(lengths):
    batch = random_text(lengths)
    sentences = [(j, length) for j, document in enumerate(lengths) for length in document]
    tokens = [(t, column) for t, (_, length) in enumerate(sentences) for column in range(length)]
    assert (batch.n_documents, batch.n_sentences) == (len(lengths), len(sentences))
    assert batch.n_positions == len(tokens)
    assert batch.document_sizes.tolist() == list(map(len, lengths))
    assert batch.document_of_sentence.tolist() == [j for j, _ in sentences]
    assert batch.lengths.tolist() == [length for _, length in sentences]
    assert batch.columns.tolist() == [column for _, column in tokens]
    for owners in (batch.sentence_of_entry, batch.sentence_of_position):
        assert owners.tolist() == [t for t, _ in tokens]


@quick
@given(documents, st.data())
def test_repeated_entries_keep_their_word_column_and_sentence(lengths, data):
    batch = random_text(lengths)
    times = [data.draw(st.integers(0, 3)) for _ in batch.words]
    origins = [e for e, count in enumerate(times) for _ in range(count)]
    expected = [tensor[origins] for tensor in (batch.words, batch.columns, batch.sentence_of_entry)]
    units = batch.repeat_entries(torch.tensor(times, dtype=torch.int64))
    assert all(map(torch.equal, (units.words, units.columns, units.sentence_of_entry), expected))
    assert torch.equal(units.lengths, batch.lengths)


def test_a_moved_batch_keeps_its_document_sizes_on_the_host():
    moved = random_text([[2, 3], [], [1]]).to("meta")
    assert moved.words.is_meta
    assert moved.document_sizes.tolist() == [2, 0, 1]


def test_an_empty_group_sums_to_zero():
    sums = group_sums(torch.tensor([[1, 2, 4]]), torch.tensor([2, 0, 2]), 3, dim=1)
    assert sums.tolist() == [[2, 0, 5]]


@quick
@given(st.integers(1, 20), st.integers(1, 4), st.lists(st.integers(0, 999), max_size=25))
def test_counts_of_cells_equal_a_dense_tally(n_rows, n_columns, numbers):
    cells = torch.tensor(numbers, dtype=torch.int64) % (n_rows * n_columns)
    tally = torch.bincount(cells, minlength=n_rows * n_columns).view(n_rows, n_columns).float()
    counts = Counts.of_cells(cells, n_rows, n_columns)
    assert torch.equal(counts.dense(), tally)
    assert torch.equal(counts.values.sum(0), tally.sum(0))  # the simplex steps rely on this
    assert len(counts.values) <= len(cells) + 1
    assert torch.equal(Counts.of_matrix(tally).dense(), tally)


def test_derived_keys_are_distinct_and_never_change():
    keys = {derive(seed, step, name) for seed in range(20) for step in range(20) for name in "ab"}
    assert len(keys) == 800
    assert all(0 <= key < 2**63 for key in keys)
    assert derive(0, 1, "tables") == 7725948014834190359


def test_a_backend_must_suit_the_device():
    assert load_kernels("auto", "cpu") is CPU
    with pytest.raises(UserError, match="backend=cuda cannot run on the device cpu"):
        load_kernels("cuda", "cpu")
