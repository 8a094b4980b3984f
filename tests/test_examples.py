import runpy
from pathlib import Path

import numpy as np
import pytest

import poise

FOLDER = Path(__file__).parents[1] / "examples"

#: What has to hold of each script's variables when it ends.
CHECKS = {
    "01_first_ik": lambda robot, result, target, **_: np.allclose(robot.fk(result.q), target, atol=1e-6),
    "02_obstacles": lambda robot, move, scene, **_: (
        move.ok and not poise.collides(robot, move.q, scene).any()
    ),
    "03_milling": lambda plan, usual, **_: plan.worst_stiffness > usual.worst_stiffness,
    "04_placement": lambda best, **_: best.ok,
    "06_bin_picking": lambda robot, cycle, places, carry, **_: (
        np.allclose(robot.fk(cycle.q[-1]), places[carry.goal_index], atol=1e-6)
        and "points:" in Path("cycle.yaml").read_text()
    ),
    "05_hexapod": lambda found, error, modes, **_: (
        found.ok.sum() == 1999 and error.max() < 0.05 and modes.complete
    ),
}


@pytest.mark.parametrize("script", sorted(FOLDER.glob("*.py")), ids=lambda script: script.stem)
def test_an_example_does_what_it_says(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert CHECKS[script.stem](**runpy.run_path(str(script)))
    named = [word.rstrip(".") for word in capsys.readouterr().out.split() if ".html" in word]
    assert sorted(named) == sorted(page.name for page in tmp_path.glob("*.html"))
