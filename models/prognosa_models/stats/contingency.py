"""Tests of independence in a table of counts."""

from collections.abc import Callable

import numpy as np

from prognosa_models.progress import Progress, silent
from prognosa_models.stats.arrays import Floats, Indices
from prognosa_models.stats.group_tests import Comparison
from prognosa_models.stats.inference import ChiSquare

SMALLEST_EXPECTED = 5
SIMULATED_TABLES = 100_000
_MOST_NUMBERS_LISTED = 4_000_000
# Tables that are exactly as probable as the one seen must count, whatever the rounding.
_TIE = 1e-7


def compare_counts(table: Indices, progress: Progress = silent) -> Comparison | None:
    """Pearson's test without continuity correction, or Fisher's where an expected count is below 5.

    None where fewer than two rows or columns have any count.
    """
    table = table[table.any(1)][:, table.any(0)]
    if min(table.shape) < 2:
        return None
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    if expected.min() < SMALLEST_EXPECTED:
        return fisher(table, progress)
    test = ChiSquare(float(((table - expected) ** 2 / expected).sum()), (table.shape[0] - 1) * (table.shape[1] - 1))
    return Comparison("chi_square", test.p, *test)


def fisher(table: Indices, progress: Progress = silent) -> Comparison:
    """The probability, given the margins, of a table no more probable than this one (Freeman and Halton 1951).

    Where the tables are too many to list, it is estimated from random ones with a fixed seed.
    """
    from scipy.special import gammaln

    short, long = sorted((np.sort(table.sum(1)), np.sort(table.sum(0))), key=lambda margin: (len(margin), *margin))
    # A table's log probability is a constant less the sum of its cells' log factorials, here called its cost.
    seen = gammaln(table + 1).sum()
    threshold = seen - _TIE - 1e-15 * seen

    def cost(cells: Indices) -> Floats:
        logs: Floats = gammaln(cells + 1)
        return logs

    if (costs := _all_tables(short, long, cost, progress)) is not None:
        weight = np.exp(costs.min() - costs)
        return Comparison("fisher", min(float(weight[costs >= threshold].sum() / weight.sum()), 1))
    extreme = int((_random_tables(short, long, cost, progress) >= threshold).sum())
    return Comparison("fisher_simulated", (extreme + 1) / (SIMULATED_TABLES + 1))


def _all_tables(short: Indices, long: Indices, cost: Callable[[Indices], Floats], progress: Progress) -> Floats | None:
    """Fills in one cell at a time, in every possible way. `left` is what each table lacks of the short margin."""
    left, costs = short[:, None].copy(), np.zeros(1)
    for total in long[:-1]:
        wanted = np.full(len(costs), total)
        for at in range(len(short)):
            progress(0)
            fewest = np.maximum(wanted - left[at + 1 :].sum(0), 0)
            ways = np.minimum(wanted, left[at]) - fewest + 1
            if ways.sum() * len(short) > _MOST_NUMBERS_LISTED:
                return None
            cell = np.arange(ways.sum()) - np.repeat(np.cumsum(ways) - ways - fewest, ways)
            left, costs = np.repeat(left, ways, axis=1), np.repeat(costs, ways) + cost(cell)
            wanted = np.repeat(wanted, ways) - cell
            left[at] -= cell
    for cell in left:
        progress(0)
        costs += cost(cell)
    return costs


def _random_tables(short: Indices, long: Indices, cost: Callable[[Indices], Floats], progress: Progress) -> Floats:
    random = np.random.default_rng(1)
    left, costs = np.repeat(short[:, None], SIMULATED_TABLES, axis=1), np.zeros(SIMULATED_TABLES)
    for done, total in enumerate(long):
        wanted = np.full(SIMULATED_TABLES, total)
        for at in range(len(short)):
            progress(done / len(long))
            cell = random.hypergeometric(left[at], left[at + 1 :].sum(0), wanted)
            left[at] -= cell
            wanted -= cell
            costs += cost(cell)
    return costs
