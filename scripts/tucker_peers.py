"""Other decompositions: TensorLy's non-negative Tucker, pyttb's CP-APR and gemelli's CTF.

The first two predict missing cells. Neither takes a mask, so each gets it by expectation-
maximisation: the missing cells start at the mean count, and after every few iterations they are
refilled with the peer's own prediction.
"""

import numpy as np

from convpgds.tucker.tensor import CountTensor, positions

ROUNDS = 20
SMALLEST_FILL = 0.05


def tensorly_rates(
    tensor: CountTensor, cells: np.ndarray, core: list[int], iterations: int, seed: int
) -> np.ndarray:
    import tensorly
    from tensorly.decomposition import non_negative_tucker

    missing = tuple(tensor.cells_of(tensor.missing).T)
    dense = np.zeros(tensor.shape)
    dense[tuple(tensor.cells.T)] = tensor.counts
    dense[missing] = tensor.counts.sum() / tensor.observed_cells
    fit = "svd"
    for _ in range(ROUNDS):
        fit = non_negative_tucker(dense, core, iterations // ROUNDS, fit, tol=0, random_state=seed)
        rates = tensorly.tucker_to_tensor(fit)
        dense[missing] = rates[missing]
    return rates[tuple(cells.T)]


def cp_apr_rates(
    tensor: CountTensor, cells: np.ndarray, core: list[int], iterations: int, seed: int
) -> np.ndarray:
    """The rank is the core's longest side."""
    import pyttb

    random, missing = np.random.default_rng(seed), tensor.cells_of(tensor.missing)
    fit = pyttb.ktensor([random.random((rows, max(core))) for rows in tensor.shape])
    fill = np.full(len(missing), tensor.counts.sum() / tensor.observed_cells)
    for _ in range(ROUNDS):
        # Tiny fills are rounded at random, without bias, so that a sparse tensor stays sparse.
        kept = random.random(len(fill)) * SMALLEST_FILL < fill
        values = np.append(tensor.counts, np.maximum(fill[kept], SMALLEST_FILL))
        data = pyttb.sptensor(
            np.vstack([tensor.cells, missing[kept]]), values[:, None], tensor.shape
        )
        if data.nnz > 0.05 * np.prod(tensor.shape):
            data = data.full()  # the same fit, sooner
        options = {"maxiters": iterations // ROUNDS, "maxinneriters": 2, "printitn": 0}
        fit = pyttb.cp_apr(data, max(core), init=fit, **options)[0]
        fill = fit.full().data[tuple(missing.T)]
    return fill[positions(cells, missing)]


def ctf_subjects(tensor: CountTensor, rank: int, seed: int) -> np.ndarray:
    """[subjects, rank] for taxa by subjects by time. Needs `pip install --no-deps gemelli`.

    As in gemelli's `ctf`, whose iterations these are, a sample's non-zero counts become centred log
    ratios, and a 0 stands for a cell that is not fitted.
    """
    from gemelli.factorization import TensorFactorization

    logs = np.ma.masked_all(tensor.shape)
    logs[tuple(tensor.cells.T)] = np.log(tensor.counts)
    ratios = (logs - logs.mean(axis=0)).filled(0).transpose(1, 0, 2)
    np.random.seed(seed)  # noqa: NPY002 (gemelli draws from the global generator)
    steps = {"max_als_iterations": 25, "max_rtpm_iterations": 25, "n_initializations": 25}
    return TensorFactorization(rank, **steps).fit(ratios).loadings[0]
