"""The CUDA kernels against the Numba ones, draw for draw, on the emulator and on a GPU."""

from dataclasses import replace

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from convpgds.kernels.cpu import backend as cpu
from convpgds.kernels.cuda import backend as cuda
from convpgds.kernels.cuda import layout
from convpgds.kernels.records import Counts
from tests.cuda import cases
from tests.cuda.cases import CALLS, Shape, documents_of, make_case, moved

SHAPES = [
    Shape(0, 1, 1),
    Shape(0, 4, 33),
    Shape(1, 2, 7),
    Shape(1, 9, 32),
    Shape(2, 3, 200),
    Shape(2, 5, 3, ((70, 2, 40), (1,))),  # more entries than threads
    Shape(2, 3, 4, ((), ())),
    Shape(2, 3, 4, ()),
    Shape(0, 2, 5, themes=2),
    Shape(1, 3, 33, themes=7, carry=0.3),
    Shape(2, 3, 70, themes=40, carry=0.6),
    Shape(2, 1, 3, themes=1, carry=0.0),
    Shape(2, 3, 508, ((3, 2), (4,)), themes=500, carry=0.3),
    pytest.param(Shape(2, 1, 1090, ((2, 1, 2),)), marks=pytest.mark.slow),  # shared memory is full
    pytest.param(Shape(2, 9, 4096, ((2, 1, 2), (1,))), marks=pytest.mark.slow),  # and too small
]


def both(call, inputs, device):
    """What the CUDA and the CPU backend make of the same inputs."""
    return moved(call(cuda, moved(inputs, device)), "cpu"), call(cpu, moved(inputs, "cpu"))


def assert_agree(ours, theirs):
    """Integers exactly, and floats up to rounding in sums of terms as large as the largest."""
    pairs = zip(ours, theirs, strict=True) if isinstance(ours, tuple) else [(ours, theirs)]
    for got, wanted in pairs:
        if got.is_floating_point() and got.numel():
            assert_close(got, wanted.detach(), rtol=1e-3, atol=2e-6 * wanted.abs().max().item())
        else:
            assert_close(got, wanted, rtol=0, atol=0)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_each_kernel_matches_the_cpu(shape, device):
    case = make_case(shape)
    for call in CALLS:
        assert_agree(*both(call, case, device))


@settings(
    max_examples=12,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.builds(
        Shape,
        st.integers(0, 2),
        st.integers(1, 9),
        st.integers(1, 70),
        st.lists(st.lists(st.integers(1, 6), max_size=3), min_size=1, max_size=3),
        st.integers(0, 4),
        st.sampled_from([0.0, 0.3, 1.0]),
    )
)
def test_any_small_batch_matches_the_cpu(device, shape):
    case = make_case(shape)
    for call in CALLS:
        assert_agree(*both(call, case, device))


@pytest.mark.parametrize(
    "shape", [Shape(2, 3, 70, themes=5, carry=0.5), Shape(1, 4, 2, ((40, 2, 3),))], ids=str
)
def test_the_order_of_threads_changes_no_bit(shape, emulated_cuda):
    case, results = make_case(shape), []
    for emulated_cuda.schedule in (0, 1, 2, 7):
        results.append([call(cuda, moved(case, "cpu")) for call in CALLS])
    for result in results[1:]:
        assert_close(result, results[0], rtol=0, atol=0)


def test_global_workspaces_give_what_shared_memory_does(device, monkeypatch):
    case = make_case(Shape(2, 3, 37, themes=3, carry=0.5))
    shared = [call(cuda, moved(case, device)) for call in CALLS]
    monkeypatch.setattr(layout, "SHARED_BYTES", 0)
    assert_close([call(cuda, moved(case, device)) for call in CALLS], shared, rtol=0, atol=0)


@pytest.mark.parametrize("turns", [1, 17])
@pytest.mark.parametrize(
    "shape", [Shape(2, 3, 9, themes=7, carry=0.5), Shape(1, 2, 5), Shape(0, 2, 5)], ids=str
)
def test_sweeps_cut_into_short_launches_change_no_bit(shape, turns, device, monkeypatch):
    case, calls = make_case(shape), (cases.sweep, cases.sweep_to_tables, cases.infer)
    assert len(layout.sweep_turns(case.batch, 3)) == 1
    whole = [call(cuda, moved(case, device)) for call in calls]
    monkeypatch.setattr(layout, "MOST_TURNS", turns)
    assert_close([call(cuda, moved(case, device)) for call in calls], whole, rtol=0, atol=0)


def test_a_launch_redraws_only_the_sentences_of_its_turns(device, monkeypatch):
    case = moved(make_case(Shape(2, 3, 5, ((4,) * 30,))), device)
    case.state.assignments.fill_(-1)
    n, longest = len(case.batch.words), case.batch.entry_offsets.diff().max()
    monkeypatch.setattr(cuda, "sweep_turns", lambda *_: [(0, 2 * n + 20)])  # two passes come first
    assert 20 <= (cases.sweep(cuda, case).assignments[:, 0] >= 0).sum() < 20 + longest


@pytest.mark.slow
def test_long_runs_part_from_the_cpu_only_by_rounding(device):
    """A draw that rounding flips changes the rest of its document, but no distribution."""
    case = make_case(Shape(2, 3, 50, ((9, 14, 5, 11),) * 40))
    ours, theirs = both(lambda kernels, case: cases.sweep(kernels, case, 15), case, device)
    documents = list(documents_of(case.batch))
    same = [torch.equal(ours.assignments[e], theirs.assignments[e]) for _, e in documents]
    assert sum(same) >= 0.8 * len(same)
    gaps = torch.stack([(ours.sums - theirs.sums)[:, t].sum() for t, _ in documents])
    assert gaps.mean().abs() <= 4 * gaps.std() / len(gaps) ** 0.5 + 1e-3


def test_filters_beyond_32_bit_offsets(device, tmp_path):
    case = make_case(Shape(2, 3, 64))
    skipped = 2**31 // case.filters[0].numel() + 1
    size = (skipped + cases.WORDS) * case.filters[0].numel()
    if device.type == "cuda":
        memory = torch.empty(size, device=device)
    else:  # a sparse file, of which only the last pages are touched
        memory = torch.from_file(str(tmp_path / "filters"), shared=True, size=size)
        (tmp_path / "filters").unlink()
    filters = memory.view(-1, *case.filters.shape[1:])
    filters[skipped:] = case.filters
    batch = replace(case.batch, words=case.batch.words + skipped).to(device)
    for call in (cases.allocate, cases.posterior_with_gradients, cases.sweep):
        far = moved(case, device)._replace(batch=batch, filters=filters)
        assert_close(call(cuda, far), call(cuda, moved(case, device)), rtol=0, atol=0)


@pytest.mark.parametrize("poison", [0.0, float("nan"), float("inf")])
def test_spoilt_weights_still_give_valid_assignments(poison, device):
    case = moved(make_case(Shape(2, 3, 5)), device)
    case.filters.fill_(poison)
    case.dynamics.transitions.fill_(poison)
    for assignments in (cases.allocate(cuda, case), cases.sweep(cuda, case).assignments):
        assert (assignments >= 0).all()
        assert (assignments.cpu() < torch.tensor([2, 3, 5])).all()


@pytest.mark.parametrize(("size", "both_ways"), [(1, True), (5, False), (64, True), (200, True)])
def test_the_recurrence_and_its_gradients_match_torchs_gru(size, both_ways, device):
    batch = make_case(Shape(2, 3, 1)).batch
    gru, inputs = torch.nn.GRU(7, size, bidirectional=both_ways), torch.randn(batch.n_sentences, 7)
    slopes = torch.randn(batch.n_sentences, size * (1 + both_ways))

    def run(kernels, given):
        batch, inputs, slopes = given
        states = kernels.recur(batch, gru.to(inputs.device), inputs.requires_grad_())
        return states, *torch.autograd.grad(states, [inputs, *gru.parameters()], slopes)

    assert_agree(*both(run, (batch, inputs, slopes), device))


def test_elementwise_draws_match_the_cpu(device):
    torch.manual_seed(0)
    positive = torch.logspace(-8, 6, 1001, dtype=torch.float64).view(7, -1).T  # not contiguous
    customers = (torch.rand(positive.shape) ** 4 * 300).long()

    def draw(kernels, inputs):
        n, x = inputs
        return kernels.log_gamma(x, 1), kernels.crt(n, x, 2), kernels.truncated_poisson(x, 3)

    assert_close(*both(draw, (customers, positive), device), rtol=1e-9, atol=0)
    assert_close(*both(draw, (customers[:0], positive[:0]), device))


def simplex_inputs(n_rows, n_columns, prior_rows):
    torch.manual_seed(0)
    simplex = torch.rand(n_rows, n_columns) ** 6
    counts = Counts.of_cells(torch.randint(simplex.numel(), (40,)), n_rows, n_columns)
    prior = torch.rand(prior_rows, n_columns) * 0.2 + 0.05
    return simplex / simplex.sum(0), counts, prior, (3 * counts.dense() + prior).sum(0)


@pytest.fixture(params=[(300, 8, 1), (77, 1, 1), (33, 33, 33), (12, 12, 12)], ids=str)
def simplex(request, monkeypatch):
    monkeypatch.setattr(layout, "STREAMING_THREADS", 70)  # so that a stripe has several rows
    return simplex_inputs(*request.param)


def tlasgr(kernels, inputs, temperature=1.0):
    simplex, counts, prior, totals = inputs
    kernels.tlasgr_step(simplex, counts, prior, 3.0, 0.3 / totals, totals, temperature, 1)
    return simplex


@pytest.mark.parametrize("temperature", [0, 0.5])
def test_tlasgr_matches_the_cpu(temperature, simplex, device):
    assert_agree(*both(lambda *arguments: tlasgr(*arguments, temperature), simplex, device))


@pytest.mark.parametrize("memory", [0.0, 0.9])
def test_cir_matches_the_cpu(memory, simplex, device):
    def step(kernels, inputs):
        simplex, counts, prior, totals = inputs
        return simplex, kernels.cir_step(simplex, counts, prior, 3.0, totals, memory, 2)

    assert_agree(*both(step, simplex, device))


def test_a_misaligned_simplex_is_read_one_value_at_a_time(device):
    simplex, *rest = moved(simplex_inputs(20, 8, 1), device)
    shifted = torch.cat([simplex.new_zeros(1), simplex.flatten()])[1:].view_as(simplex)
    assert_agree(tlasgr(cuda, (shifted, *rest)), tlasgr(cuda, (simplex, *rest)))


@pytest.mark.gpu
def test_a_simplex_beyond_32_bit_offsets(gpu):
    n_rows, ones = 2**21 + 5, torch.ones(1024, device=gpu)
    simplex = torch.zeros(n_rows, 1024, device=gpu)
    counts = Counts(torch.zeros(n_rows, dtype=torch.int64, device=gpu), ones[None])
    cuda.tlasgr_step(simplex, counts, ones[None], 1.0, ones, ones, 0.0, 1)
    assert simplex.min() == simplex.max() == 2


@pytest.mark.parametrize("size", [(1, 1), (2, 45)])
def test_the_factor_weight_scan_matches_the_cpu(size, device):
    torch.manual_seed(0)
    inputs = tuple(torch.rand(4, *size, dtype=torch.float64) ** 8)
    ours, theirs = both(lambda kernels, given: kernels.scan_factor_weights(*given), inputs, device)
    assert_close(ours, theirs, rtol=1e-10, atol=0)
