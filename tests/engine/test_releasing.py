"""Refractory periods end in Brian2's time step, whoever changes what they depend on."""

import numpy as np
import pytest
from brian2 import Network, NetworkOperation, NeuronGroup, SpikeMonitor, StateMonitor, Synapses, ms

from habitsim import engine

SIZE = 300  # more than one vector of vectors, and no whole number of either


def cells(flags="(constant)", reset="v = 0", refractory="period"):
    model = (
        f"dv/dt = (drive - v)/(2*ms) : 1 (unless refractory)\ndrive : 1\nperiod : second {flags}"
    )
    group = NeuronGroup(SIZE, model, "euler", threshold="v > 1", reset=reset, refractory=refractory)
    rng = np.random.default_rng(0)
    group.drive, group.period = rng.uniform(0.5, 4, SIZE), rng.uniform(0, 4, SIZE) * ms
    return group


def watched(group, *others):
    return [group, SpikeMonitor(group), StateMonitor(group, "not_refractory", True), *others]


def released(objects):
    return "def release_routine" in engine.kernel_source(Network(objects))


@pytest.mark.parametrize("refractory", ["period", "2*period + 0.05*ms", 0 * ms, 1.26 * ms])
def test_fixed_periods(conform, refractory):
    def build():
        group = cells(refractory=refractory)
        group.lastspike = np.linspace(-3, 3, SIZE) * ms  # off the grid, and some yet to come
        return watched(group)

    assert released(build())
    conform(build, 12 * ms)


@pytest.mark.parametrize(
    ("name", "value"), [("period", 0.2 * ms), ("lastspike", 4 * ms), ("not_refractory", False)]
)
@pytest.mark.parametrize("during", [False, True])
def test_changes_from_python(conform, name, value, during):
    def build():
        group = cells()
        operation = NetworkOperation(lambda: change(group), dt=2.7 * ms, when="end")
        return watched(group, *[operation] * during)

    def change(group):
        getattr(group, name)[::3] = value

    def script(network, run, group, *_):
        run(5 * ms)
        network.store()
        change(group)
        run(3 * ms)
        network.restore()
        run(4 * ms)

    conform(build, script=script)


@pytest.mark.parametrize("change", ["lastspike_post = t", "period_post *= 0.5"])
def test_changes_from_the_model(conform, change):
    def build():
        group = cells(flags="")
        synapses = Synapses(group, group, on_pre=change)
        synapses.connect(i=np.arange(0, SIZE, 2), j=np.arange(1, SIZE, 2))
        return watched(group, synapses)

    assert not released(build())
    conform(build, 12 * ms)


def test_a_threshold_before_the_update(conform):
    def script(network, run, *_):
        network.schedule = ["start", "thresholds", "resets", "groups", "synapses", "end"]
        run(12 * ms)

    conform(lambda: watched(cells()), script=script)
