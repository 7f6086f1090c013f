import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from habitsim.errors import InputError
from habitsim.tasks.graphs import read_graph
from habitsim.theory.modules import (
    Chain,
    connected_pieces,
    description_length,
    merge_path,
    optimal_modules,
    random_modules,
)
from habitsim.theory.modules.annealing import Annealer
from habitsim.theory.modules.blocks import reduce_chain
from habitsim.theory.modules.partitions import renumbered


def total(chain, labels, reading="connected"):
    return description_length(chain, labels, reading).total


def is_connected(chain, labels):
    return (connected_pieces(chain, labels) == labels).all()


def connected_partitions(chain):
    """All of them: whatever merges of adjacent modules can reach."""
    found = layer = {tuple(range(chain.size))}
    links = list(zip(*(ends.tolist() for ends in chain.moves[:2]), strict=True))
    while layer:
        layer = {
            tuple(low if module == high else module - (module > high) for module in labels)
            for labels in layer
            for low, high in {tuple(sorted((labels[u], labels[w]))) for u, w in links}
            if low != high
        }
        found = found | layer
    return [np.array(labels) for labels in found]


@pytest.mark.parametrize("seed", range(12))
def test_finds_the_exhaustive_optimum_for_any_and_each_count(random_chain, seed):
    chain = random_chain(seed, 8)
    least = np.full(9, np.inf)
    for labels in connected_partitions(chain):
        least[labels.max() + 1] = min(least[labels.max() + 1], total(chain, labels))
    assert total(chain, optimal_modules(chain, seed)) == pytest.approx(least.min())
    for count in range(1, 9):
        labels = optimal_modules(chain, seed, count=count)
        assert labels.max() + 1 == count and is_connected(chain, labels)
        assert total(chain, labels) == pytest.approx(least[count])


@pytest.mark.parametrize("seed", range(4))
def test_scattered_search_finds_the_exhaustive_optimum(random_chain, seed):
    chain = random_chain(seed, 6)
    every = {tuple(renumbered(np.array(x))) for x in itertools.product(*map(range, range(1, 7)))}
    for count in (None, 3):
        allowed = [labels for labels in every if count in (None, max(labels) + 1)]
        found = optimal_modules(chain, seed, count=count, reading="scattered")
        least = min(total(chain, labels, "scattered") for labels in allowed)
        assert total(chain, found, "scattered") == pytest.approx(least)


def test_the_maze_optimum_is_unique(builtin):
    chain, _ = builtin("tmaze")
    totals = sorted(total(chain, labels) for labels in connected_partitions(chain))
    assert len(totals) == 1024
    assert totals[:2] == pytest.approx([5.14, 5.63], abs=0.01)


@given(seed=st.integers(0, 999), size=st.integers(2, 40))
def test_incremental_scores_stay_exact(random_chain, seed, size):
    chain, rng = random_chain(seed, size), np.random.default_rng(seed)
    annealer = Annealer(reduce_chain(chain, np.arange(size)), None, rng)
    labels = random_modules(chain, 2, rng)
    length, labels = annealer.run(labels, 5000, 0.3, 0.01, annealer.cut(labels))
    assert is_connected(chain, renumbered(labels))
    assert length == pytest.approx(total(chain, renumbered(labels)), abs=1e-7)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "length", "count"),
    [
        ("tmaze", 5.1406, 4),
        ("lever", 2.5284, 3),
        ("schapiro", 12.3021, 3),
        ("four-rooms", 203.0234, 4),
        ("hanoi", 31.1304, 3),
    ],
)
def test_known_spaces(builtin, name, length, count, seed):
    chain, _ = builtin(name)
    labels = optimal_modules(chain, seed)
    assert (total(chain, labels), labels.max() + 1) == (pytest.approx(length, abs=1e-4), count)


def test_the_seed_decides(random_chain):
    chain = random_chain(1, 120)
    runs = [optimal_modules(chain, seed, effort=0.02).tolist() for seed in (5, 5, 6)]
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.parametrize("transitions", [[[1]], [[0, 1], [1, 0]], np.roll(np.eye(5), 1, axis=1)])
def test_a_search_without_choices_is_one_module(transitions):
    assert not optimal_modules(Chain(transitions)).any()


@pytest.mark.parametrize("seed", range(4))
def test_planted_clusters_are_not_missed(seed):
    graph = nx.planted_partition_graph(10, 21, 0.4, 0.005, seed=seed)
    chain = Chain(read_graph(graph).transitions)
    planted = total(chain, np.arange(chain.size) // 21)
    assert total(chain, optimal_modules(chain, seed, effort=0.1)) <= planted * (1 + 1e-9)


@pytest.mark.parametrize("count", [None, 5])
def test_a_large_graph_is_cut_at_its_bridges(count):
    town = nx.disjoint_union_all([nx.grid_2d_graph(15, 15)] * 5)
    town.add_edges_from((225 * a + b, 225 * b + a) for a, b in itertools.combinations(range(5), 2))
    chain = Chain(read_graph(town).transitions)
    labels = optimal_modules(chain, count=count, effort=0.25)
    assert is_connected(chain, labels) and count in (None, labels.max() + 1)
    assert total(chain, labels) <= total(chain, np.arange(chain.size) // 225) * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(2))
def test_soho_beats_the_plain_annealer(data, seed):
    chain = Chain(read_graph(data / "streets/soho_edges.csv").transitions)
    assert chain.flat == pytest.approx(1272.1, abs=0.05)
    assert total(chain, optimal_modules(chain, seed)) <= 723.4


def test_london_is_a_tenth_under_spectral_clustering(data):
    chain = Chain(read_graph(data / "streets/london_central_edges.csv").transitions)
    labels = optimal_modules(chain, effort=0.25)
    assert chain.flat == pytest.approx(101_632, abs=1)
    assert total(chain, labels) < 0.9 * 66_357 and is_connected(chain, labels)


@pytest.mark.parametrize(
    "options", [{"count": 0}, {"count": 10}, {"effort": -1}, {"seed": -1}, {"reading": "loose"}]
)
def test_bad_options_are_refused(random_chain, options):
    with pytest.raises(InputError):
        optimal_modules(random_chain(0, 9), **options)


@pytest.mark.parametrize(("name", "merges"), [("tmaze", 7), ("lever", 21), ("soho", 49)])
def test_merging_reaches_the_optimum(builtin, name, merges):
    chain, _ = builtin(name)
    path = merge_path(chain)
    assert len(path) == merges + 1
    assert (path[-1] == optimal_modules(chain)).all()


@pytest.mark.parametrize(("seed", "size"), [(0, 2), (1, 7), (2, 16), (3, 16), (4, 150)])
def test_merges_are_nested_and_connected(random_chain, seed, size):
    chain = random_chain(seed, size)
    path = merge_path(chain, seed)
    assert (path[0] == np.arange(size)).all()
    assert total(chain, path[-1]) <= chain.flat + 1e-9
    for finer, coarser in itertools.pairwise(path):
        assert len(set(zip(finer, coarser, strict=True))) == finer.max() + 1 > coarser.max() + 1
        assert is_connected(chain, coarser)
