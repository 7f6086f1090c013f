"""Runs a network's kernel, and attends to what only Python can do."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from habitsim.engine import brian_state, layout
from habitsim.engine.brian_reading import Reader
from habitsim.engine.calls import as_duration, check_network, names_of_caller
from habitsim.engine.kernel import Kernel, listing
from habitsim.engine.noise import Noise
from habitsim.engine.releasing import with_releases
from habitsim.engine.threads import default_threads, helpers
from habitsim.errors import InputError, check_seed, whole_number

_PAUSE_EVERY = 0.005  # seconds, so that Ctrl-C is seen even if activity explodes
_CHECK_EVERY = 0.25  # seconds between looks for NaN
_MOST_THREADS = 1024


class _Memo:
    """What the engine keeps on a network between runs. A copy of the network starts afresh."""

    def __init__(self) -> None:
        self.noise = Noise()
        self._ready: tuple[Reader, Kernel] | None = None

    def __reduce__(self) -> tuple:
        return _Memo, ()

    def kernel(self, network: Any, namespace: Mapping[str, Any], real: np.dtype) -> Kernel:
        if self._ready:
            reader, kernel = self._ready
            if (
                kernel.real == real
                and reader.holds(network, namespace)
                and kernel.precision.holds()
            ):
                return kernel
            self._ready = None
            del reader, kernel
        reader = Reader(network, namespace)
        self._ready = reader, Kernel(with_releases(reader.description), real, self.noise)
        return self._ready[1]


def _real(dtype: Any) -> np.dtype:
    with contextlib.suppress(TypeError):
        if dtype is not None and np.dtype(dtype) in (np.float32, np.float64):
            return np.dtype(dtype)
    raise InputError(f'dtype must be "float32" or "float64"; got {dtype!r}.')


def run(
    network: Any,
    duration: Any,
    *,
    seed: int | None = None,
    dtype: Any = "float32",
    namespace: Mapping[str, Any] | None = None,
    threads: int | None = None,
) -> None:
    """Advance a Brian2 `Network`, and leave its variables and monitors as `network.run` would.

    Args:
        network: The network. Runs continue from one another, on either engine.
        duration: A Brian2 quantity, or seconds.
        seed: Restarts the network's noise. None continues it, so splitting a run changes nothing.
        dtype: "float32", or "float64" for Brian2's own arithmetic.
        namespace: Values of the names that no object defines; by default the caller's variables.
        threads: The most to use on groups of over 32,000 elements. Results do not depend on it.

    Raises:
        UnsupportedError: The network needs the brian2 engine.
        DivergenceError: A variable has become NaN or infinite.
    """
    check_network(network)
    end, real = network.t + as_duration(duration), _real(dtype)
    seed = None if seed is None else check_seed(seed)
    threads = whole_number(
        "threads", default_threads() if threads is None else threads, 1, _MOST_THREADS
    )
    memo = vars(network).get("_fused") or vars(network).setdefault("_fused", _Memo())
    kernel = memo.kernel(network, names_of_caller(namespace), real)
    if seed is not None:
        memo.noise.restart(seed)
    ends = [brian_state.set_interval(network, clock, end) for clock in kernel.description.clocks]
    if not ends:
        return
    brian_state.clear_stop(network)
    kernel.prepare(ends)
    with helpers(min(threads, kernel.useful_threads()) - 1) as board, _deferred_interrupt(network):
        kernel.begin(board)
        finished = False
        try:
            with brian_state.watching(kernel.description, kernel.callbacks()):
                finished = _loop(network, kernel)
        finally:
            network.t_ = float(end) if finished else kernel.now()
            kernel.end()
    kernel.memory.check_finite(network.t_)


@contextlib.contextmanager
def _deferred_interrupt(network: Any) -> Iterator[None]:
    """Let the time step end before Ctrl-C takes effect, so that the run can be continued."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    pressed = []

    def defer(*details: Any) -> None:
        signal.signal(signal.SIGINT, usual)  # a second press does not wait
        pressed.append(details)
        network.stop()

    signal.signal(signal.SIGINT, defer)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if pressed:
        usual(*pressed[0])


def _loop(network: Any, kernel: Kernel) -> bool:
    """Run to the end, and say so, or until an operation stops the network."""
    advance, clock = kernel.advance, time.perf_counter
    actions = [
        (entry.attend, entry.block.clock.time.read() if entry.block.kind == "operation" else None)
        for entry in kernel.entries
    ]
    place, steps = -1, 1
    check_at = clock() + _CHECK_EVERY
    while True:
        started = clock()
        if started > check_at:
            kernel.memory.check_finite(kernel.now())
            check_at = clock() + max(_CHECK_EVERY, 50 * (clock() - started))
        stopped = brian_state.stopped(network)
        place = advance(place, 0 if stopped else steps)
        if place >= 0:
            attend, now = actions[place]
            if now is not None:
                network.t_ = now[0]
                place += 1  # other entries have only asked for room, and are tried again
            attend()  # type: ignore[misc]
        elif place == layout.FINISHED or stopped:
            return not stopped
        else:
            steps = max(1, int(steps * min(4, _PAUSE_EVERY / max(clock() - started, 1e-9))))


def kernel_source(
    network: Any, *, dtype: Any = "float32", namespace: Mapping[str, Any] | None = None
) -> str:
    """The code that `run` compiles for a network, with its schedule, for reading."""
    check_network(network)
    description = Reader(network, names_of_caller(namespace)).description
    return listing(with_releases(description), _real(dtype))
