"""The experiments in spikes, at a fraction of the size that `reproduce` gives them."""

import numpy as np
import pytest

from habitsim.experiments.daw2005 import areas, maze
from habitsim.experiments.daw2005.probes import paper_design
from habitsim.experiments.daw2005.spiking_probes import probe_spikes, twin_beliefs
from habitsim.experiments.races import Preparation
from habitsim.report import daw2005_spikes as report


@pytest.mark.parametrize("seed", [3, 4])
def test_the_overtrained_lever_is_a_habit_unless_the_cache_is_gone(seed):
    design, circuit, ratios = paper_design(), Preparation(2, seed=seed), {}
    for lesion in ("none", "cache"):
        beliefs = twin_beliefs(design, "lever", "extensive", lesion, 60, seed)
        lever = np.full(60, design.responses["lever"][1])
        before, after = probe_spikes(circuit, *beliefs, lever, lesion)
        ratios[lesion] = after.mean() / before.mean()
    assert ratios["none"] > 0.9 > 0.85 > ratios["cache"]


@pytest.mark.parametrize(
    ("experiment", "animals", "section"),
    [
        (areas.preferences, 140, report.preferences),
        (maze.dopamine, 4, report.dopamine),
        (maze.late_brackets, 4, report.late_brackets),
    ],
)
def test_the_predictions_for_recordings_hold(experiment, animals, section):
    result = experiment(seed=5, animals=animals)
    assert [claim.ours for claim in result.claims if not claim.reproduced] == []
    assert section(result.table).figure.axes


@pytest.mark.parametrize("swap", [True, False])
def test_prefrontal_selectivity_turns_first_only_after_a_reversal(swap):
    assert areas.reversal(seed=5, animals=6, swap=swap).claims[0].reproduced == swap
