"""The search for the partition with the shortest description.

A large chain is searched as blocks of states, which are redrawn in rounds, ever finer at the
boundaries; there a partition is kept only if its exact length is shorter.
"""

import math

import numpy as np

from habitsim.errors import check_seed, number, one_of, whole_number
from habitsim.progress import progress_bar
from habitsim.theory.modules.blocks import blocks_within, reduce_chain
from habitsim.theory.modules.chain import Chain
from habitsim.theory.modules.objective import READINGS, description_length
from habitsim.theory.modules.partitions import renumbered
from habitsim.theory.modules.pool import TIE, pool_search

MOST_MODULES = 100
_MOST_UNREDUCED = 800

_COARSE_BLOCKS, _COARSE_RUNS = 500, 100
_FINE_BLOCKS, _FINE_RUNS = 1000, 16


def optimal_modules(
    chain: Chain,
    seed: int = 0,
    *,
    count: int | None = None,
    reading: str = "connected",
    effort: float = 1.0,
    progress: bool = False,
) -> np.ndarray:
    """Each state's module in the best partition found, numbered in order of first appearance.

    `count` fixes the number of modules. Under the default `reading` every module is connected.
    The search is random and proves nothing: `effort` multiplies its length.
    """
    rng = np.random.default_rng(check_seed(seed))
    reading = one_of("reading", reading, READINGS)
    effort = number("effort", effort, 0.01, 1000)
    whole = np.zeros(chain.size, dtype=np.int64)
    if count == chain.size:
        return np.arange(chain.size)
    if count is not None:
        count = whole_number("The number of modules", count, 1, min(chain.size, MOST_MODULES))
    if count == 1 or (count is None and chain.flat == 0):
        return whole
    if reading == "scattered":
        from habitsim.theory.modules.scattered import scattered_modules

        found = scattered_modules(chain, count, effort, rng)
    elif chain.size <= _MOST_UNREDUCED:
        runs = effort * (80 + 0.4 * min(chain.size, 500))
        found = pool_search(reduce_chain(chain, np.arange(chain.size)), None, runs, count, rng)
    else:
        found = _search_in_rounds(chain, count, effort, rng, progress)
    found = renumbered(found)
    if count is None and description_length(chain, found, reading).total >= chain.flat * (1 - TIE):
        return whole
    return found


def _search_in_rounds(
    chain: Chain, count: int | None, effort: float, rng: np.random.Generator, progress: bool
) -> np.ndarray:
    effort *= min(math.sqrt(chain.size / _COARSE_BLOCKS), 4)
    starts, rounds = max(1, round(effort)), math.ceil(2 * effort)
    fine = min(_FINE_BLOCKS, chain.size)
    whole = np.zeros(chain.size, dtype=np.int64)

    def scored(labels: np.ndarray) -> tuple[float, np.ndarray]:
        return description_length(chain, labels).total, labels

    def refined(best: tuple[float, np.ndarray], focus: float) -> tuple[float, np.ndarray]:
        blocks = reduce_chain(chain, blocks_within(chain, best[1], fine, focus, rng))
        found = scored(
            pool_search(blocks, best[1], _FINE_RUNS, count, rng, math.isqrt(chain.size * fine))
        )
        bar.update()
        return found if found[0] < best[0] else best

    with progress_bar(2 * starts + rounds, "Finding modules", show=progress, unit="round") as bar:
        candidates = []
        for _ in range(starts):
            blocks = reduce_chain(chain, blocks_within(chain, whole, _COARSE_BLOCKS, 0, rng))
            found = scored(pool_search(blocks, None, _COARSE_RUNS, count, rng))
            bar.update()
            candidates.append(refined(found, 1.5))
        best = min(candidates, key=lambda entry: entry[0])
        for round_ in range(rounds):
            best = refined(best, (1.0, 2.0, 3.0)[round_ % 3])
    return best[1]
