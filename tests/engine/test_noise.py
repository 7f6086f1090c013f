"""The quality of the noise, what seeds do, and noisy networks beside Brian2's."""

from functools import partial

import numpy as np
import pytest
from brian2 import (
    Hz,
    Network,
    NeuronGroup,
    PoissonGroup,
    PoissonInput,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    ms,
    second,
)
from scipy import stats

from habitsim import engine
from habitsim.engine.compiling import compiled
from habitsim.engine.layout import address

ENGINES = [engine.run, partial(engine.run_brian2, target="numpy")]


def draws(call, seed, size=2500, steps=1600):
    """Two draws per step and neuron, as (2, steps, neurons)."""
    group = NeuronGroup(size, "x : 1\ny : 1")
    group.run_regularly(f"x = {call}; y = {call}")
    monitor = StateMonitor(group, ["x", "y"], True, when="end")
    engine.run(Network(group, monitor), steps * 0.1 * ms, seed=seed)
    return np.array([monitor.x.T, monitor.y.T])


@pytest.fixture(scope="module")
def normal():
    return draws("randn()", seed=1)


def assert_unrelated(one, other):
    for a, b in ((one, other), (one**2, other**2)):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 4.5 / np.sqrt(a.size)


def test_philox_gives_its_published_answer():
    routine = compiled(
        "def answer(out):\n"
        "    a, b, c, d = seeds(0, 0, 0)\n"
        "    for place, word in enumerate((a, b, c, d)):\n"
        "        store(pointer(out, int32), place, word)\n"
        "    return 0\n"
    )
    words = np.zeros(20, np.uint32)
    routine.ctypes(address(words))
    assert list(words[:4]) == [0x5F6FB709, 0x0D893F64, 0x4F121F81, 0x4F730A48]


def test_all_words_together_give_two_independent_normal_numbers():
    """Counts the pairs beyond two limits among all 2**32, so that sampling error is no excuse."""
    routine = compiled(
        "def beyond(numbers, limits, out):\n"
        "    words, limit = load(pointer(numbers, int32), 0), pointer(limits, float32)\n"
        "    one = other = both = far = words * 0\n"
        "    for _ in range(2**32 // LANES):\n"
        "        x, y = turned(squared_radius(words), words)\n"
        "        one = one + cast(x > limit[0], int32)\n"
        "        other = other + cast(y < limit[1], int32)\n"
        "        both = both + cast((x > limit[0]) & (y < limit[1]), int32)\n"
        "        far = far + cast(y > limit[2], int32)\n"
        "        words = words + LANES\n"
        "    for row, counts in enumerate((one, other, both, far)):\n"
        "        store(pointer(out, int32), row * LANES, counts)\n"
        "    return 0\n"
    )
    numbers, limits = np.arange(16, dtype=np.int32), np.float32([0.7, -2, 5.5])
    counts = np.zeros((4, 16), np.int32)
    routine.ctypes(address(numbers), address(limits), address(counts))
    one, other, far = stats.norm.sf(np.abs(limits.astype(float)))
    expected = 2**32 * np.array([one, other, one * other, far])
    np.testing.assert_allclose(counts.sum(axis=1), expected, rtol=1e-5, atol=4)


def test_normal_numbers_have_the_right_shape_and_tails(normal):
    values, error = normal.ravel(), 4.5 / np.sqrt(normal.size)
    assert abs(values.mean()) < error
    assert abs(values.var() - 1) < error * 2**0.5
    assert abs(stats.skew(values)) < error * 6**0.5
    assert abs(stats.kurtosis(values)) < error * 24**0.5
    assert stats.kstest(values[:2_000_000], "norm").pvalue > 1e-3
    for limit in (2, 3, 4, 4.5):
        for side in (values > limit, values < -limit):
            assert stats.binomtest(side.sum(), values.size, stats.norm.sf(limit)).pvalue > 1e-4


def test_noise_is_independent_between_neurons_steps_calls_and_seeds(normal):
    x = normal[0, :600]
    for lag in (1, 2, 15, 16, 17, 32, 64, 1024):  # lanes, Box-Muller pairs and tiles
        assert_unrelated(x[:, lag:], x[:, :-lag])
    for lag in (1, 2, 3, 16):
        assert_unrelated(x[lag:], x[:-lag])
    assert_unrelated(x, normal[1, :600])
    assert_unrelated(x, draws("randn()", seed=2, steps=600)[0])
    for axis in (0, 1):  # neither a common input nor a fixed bias
        means = normal[0].mean(axis) * np.sqrt(normal[0].shape[axis])
        assert stats.kstest(means, "norm").pvalue > 1e-3


def test_uniform_and_poisson_numbers():
    uniform = draws("rand()", seed=3, steps=100)
    assert 0 < uniform.min() < uniform.max() < 1
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 1e-3
    for mean in (0.2, 7.5, 2000):
        assert_counts(draws(f"poisson({mean})", seed=4, steps=20).ravel(), stats.poisson(mean))


def assert_counts(counts, law):
    edges = np.unique(law.ppf([0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99]))
    edges = edges[law.sf(edges) > 0]
    expected = np.diff([0, *law.cdf(edges), 1]) * len(counts)
    found = np.bincount(np.searchsorted(edges, counts), minlength=len(expected))
    assert stats.chisquare(found, expected).pvalue > 1e-3


@pytest.mark.parametrize(("n", "rate"), [(10, 50), (1000, 40), (8, 9000), (20_000, 100)])
def test_poisson_input(n, rate):
    group = NeuronGroup(100_000, "x : 1")
    engine.run(Network(group, PoissonInput(group, "x", n, rate * Hz, 1.0)), 0.1 * ms, seed=5)
    law = stats.binom(n, rate * 1e-4)
    if law.mean() < 10:
        assert_counts(group.x[:], law)
    else:  # Brian2's normal approximation
        assert stats.kstest((group.x[:] - law.mean()) / law.std(), "norm").pvalue > 1e-3


def test_poisson_groups_keep_their_rates_however_low():
    rates = np.repeat([0.02, 5, 300], [40_000, 500, 20])
    group = PoissonGroup(len(rates), rates * Hz)
    spikes = SpikeMonitor(group, record=False)
    engine.run(Network(group, spikes), 3 * second, seed=6)
    for rate in np.unique(rates):
        expected = 3 * rate * np.sum(rates == rate)
        assert abs(spikes.count[:][rates == rate].sum() - expected) < 4 * np.sqrt(expected)


def noisy_network(size=300, method="euler", noise="0.3*sqrt(2/tau)*xi"):
    group = NeuronGroup(
        size,
        f"dv/dt = (0.7 + common - v)/tau + {noise} : 1 (unless refractory)\ncommon : 1 (shared)",
        method,
        threshold="v > 1",
        reset="v = 0.2*rand()",
        refractory=2 * ms,
        namespace={"tau": 10 * ms},
        dt=0.5 * ms,
    )
    group.run_regularly("common = 0.01*randn()", dt=1 * ms)
    synapses = Synapses(group, group, on_pre="v += 0.05*int(rand() < 0.5)", clock=group.clock)
    synapses.connect(i=np.arange(size * 10) // 10, j=np.arange(size * 10) * 37 % size)
    synapses.delay = np.arange(size * 10) % 3 * ms
    spikes = SpikeMonitor(group)
    return Network(group, synapses, spikes, PoissonInput(group, "v", 10, 10 * Hz, 0.05)), spikes


@pytest.mark.parametrize(
    "model",
    [{}, {"method": "heun", "noise": "0.4*v*sqrt(2/tau)*xi"}],
    ids=["additive", "multiplicative"],
)
def test_rates_and_intervals_are_brian2s(model):
    intervals, counts = [], []
    for run in ENGINES:
        network, spikes = noisy_network(600, **model)
        run(network, 0.6, seed=7)
        intervals.append(np.concatenate([np.diff(t / ms) for t in spikes.spike_trains().values()]))
        counts.append(spikes.count[:])
    assert counts[0].sum() > 5000
    assert stats.ttest_ind(*counts).pvalue > 1e-3
    assert stats.ks_2samp(*(np.round(each, 3) for each in intervals)).pvalue > 1e-3


@pytest.mark.parametrize("run", ENGINES)
def test_seeds(run):
    def spikes_of(*parts):
        network, monitor = noisy_network()
        for duration, seed in parts:
            run(network, duration * ms, seed=seed)
        return np.array(engine.take_spikes(monitor)).tolist()

    before = np.random.get_state()  # noqa: NPY002
    whole = spikes_of((30, 2**63 - 1))
    assert len(whole[0]) > 50
    assert spikes_of((11.5, 2**63 - 1), (0, None), (18.5, None)) == whole
    assert spikes_of((30, 1)) != whole
    assert spikes_of((30, None)) != spikes_of((30, None))
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


@pytest.mark.parametrize("run", ENGINES)
def test_a_seed_pairs_probes_from_a_stored_state(run):
    network, monitor = noisy_network()
    run(network, 20 * ms, seed=0)
    network.store()
    probes = []
    for seed in (5, None, 5):
        network.restore()
        run(network, 20 * ms, seed=seed)
        probes.append(monitor.i[:].tolist())
    assert probes[0] == probes[2] != probes[1]


def test_equal_groups_have_noise_of_their_own():
    groups = [NeuronGroup(20_000, "dv/dt = xi/sqrt(ms) : 1", "euler") for _ in range(2)]
    engine.run(Network(groups), 1 * ms, seed=0)
    assert_unrelated(*(group.v[:] for group in groups))


def test_results_do_not_depend_on_threads():
    results = []
    for threads in (1, 2, 3):
        network, monitor = noisy_network(70_001)
        engine.run(network, 25 * ms, seed=8, threads=threads)
        results.append((monitor.i[:].tolist(), monitor.source.v[:].tolist()))
    assert len(results[0][0]) > 1000
    assert results[0] == results[1] == results[2]
