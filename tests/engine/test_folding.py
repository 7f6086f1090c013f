"""Gathering fixed numbers keeps an expression's value, and saves operations."""

import ast

import numpy as np
from brian2 import Network, NeuronGroup, ms
from hypothesis import given, settings
from hypothesis import strategies as st

from habitsim import engine
from habitsim.engine.description import names_in
from habitsim.engine.evaluating import evaluate, operands
from habitsim.engine.folding import folded

VALUES = {"a": 0.713, "b": -1.871, "x": 1.379, "y": -0.593, "z": 2.417}
EXPRESSIONS = st.recursive(
    st.sampled_from([*VALUES, "2", "a*x", "b*y", "a*x*y"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
        st.builds("({} / (5 + abs({})))".format, inner, inner),
        st.builds("(-{})".format, inner),
    ),
    max_leaves=12,
)


def is_fixed(node):
    return not {"x", "y", "z"} & set(names_in(node))


def fold(text):
    return folded(ast.parse(text, mode="eval").body, is_fixed)


def operations(node):
    if is_fixed(node) or isinstance(node, ast.Name):
        return 0
    return 1 + sum(map(operations, operands(node)))


@settings(max_examples=400, derandomize=True, deadline=None)
@given(EXPRESSIONS)
def test_the_value_stays(text):
    plain = evaluate(ast.parse(text, mode="eval").body, VALUES)
    np.testing.assert_allclose(evaluate(fold(text), VALUES), plain, rtol=1e-10, atol=1e-10)


def test_a_conductance_needs_fewer_operations():
    text = "a*(b - (a*y*x + b*z + a*z*x + a + b*x))"
    assert operations(ast.parse(text, mode="eval").body) == 12
    assert operations(fold(text)) == 8


def test_a_difference_of_equal_numbers_stays_zero():
    group = NeuronGroup(100, "x : 1\ny : 1\ngap : 1")
    group.x = group.y = np.random.default_rng(0).random(100)
    group.run_regularly("gap = 0.3*(x - y)/7")
    engine.run(Network(group), 0.1 * ms)
    assert not group.gap[:].any()


def test_noise_that_is_used_twice_is_drawn_once():
    group = NeuronGroup(100, "x : 1\ny : 1")
    group.run_regularly("noise = 2*randn(); x = noise; y = noise")
    engine.run(Network(group), 0.1 * ms, seed=1)
    assert group.x[:].std() > 1
    assert np.array_equal(group.x[:], group.y[:])
