"""Whether a theme's share differs between bins by more than chance."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import aslinearoperator, cg
from scipy.stats import chi2, rankdata

from convpgds.analysis.intervals import sum_by_bin

_DUST = 0.02


def rank_test(means: np.ndarray, bins: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """[M] p-values from shares [n, M], with Bonferroni's allowance for testing every theme.

    `bins` and `strata` [n] count from 0. Documents are compared only within a stratum, so that a
    party does not differ through its era alone. With one stratum this is Kruskal and Wallis's test.
    """
    table = sparse.csr_array((np.ones(len(bins)), (strata, bins)))
    sizes, totals = table.sum(1), table.sum(0)
    links = sparse.block_array([[None, table], [table.T, None]])
    freedom = len(totals) - connected_components(links, directed=False)[0]
    if not freedom:
        return np.ones(means.shape[1])

    # The least shares tie, since they say only how long a document is.
    ranks = rankdata(means.clip(min(_DUST, 0.5 / means.shape[1])), axis=0)
    ranks -= (sum_by_bin(ranks, strata) / sizes[:, None])[strata]
    variances = sum_by_bin(ranks**2, strata) / (sizes - 1).clip(1)[:, None]
    sums = sum_by_bin(ranks / np.sqrt(variances.clip(1e-9))[strata], bins)

    # Of the sums, if documents were shuffled within strata. It is too large to form for many bins.
    shared = aslinearoperator(sparse.diags_array(sizes**-0.5) @ table)
    covariance = aslinearoperator(sparse.diags_array(totals)) - shared.T @ shared
    scale = sparse.diags_array(1 / totals)
    statistic = [own @ cg(covariance, own, M=scale, rtol=1e-8, atol=1e-6)[0] for own in sums.T]
    return (chi2.sf(statistic, freedom) * means.shape[1]).clip(max=1)
