import subprocess
import sys

import pytest

import poise
from poise.cli import main

#: Lists the kernels that have not been compiled or loaded in this process.
WAITING = """
import gc, numpy as np, poise
from poise.compute.kernel import Kernel

def waiting():
    kernels = [each for each in gc.get_objects() if isinstance(each, Kernel)]
    return {each.function.__name__ for each in kernels if each.run == each._compile_and_run}
"""


def apart(script):
    subprocess.run([sys.executable, "-c", WAITING + script], check=True)


def test_every_kernel_is_built_but_that_of_a_study():
    apart("poise.compile(); assert waiting() == {'trace_kernel'}, waiting()")


@pytest.mark.parametrize("name", ["ur5", "panda"])
def test_a_reason_needs_no_kernel_that_its_solve_did_not(name):
    apart(f"""
robot = poise.load_robot("{name}")
q = np.random.default_rng(0).uniform(robot.lower, robot.upper, (30, len(robot.lower)))
narrow, scene = robot.with_limits({{robot.joint_names[1]: (-1, 0)}}), poise.Scene([poise.Sphere(0.3)])
found = [poise.solve_ik(narrow, poise.pose([x, 0, 0]) @ robot.fk(q), scene=scene) for x in (0, 0.7)]
before = waiting()
reasons = " ".join(reason for each in found for reason in each.reason)
assert waiting() == before, before - waiting()
assert all(cause in reasons for cause in ("out of reach", "collides", "limit"))
""")


def test_the_command_takes_parts(capsys):
    assert main(["compile", "stewart"]) == 0 and "stewart are ready" in capsys.readouterr().out
    with pytest.raises(poise.PoiseError, match="'servo'"):
        poise.compile("sevro")
    with pytest.raises(poise.PoiseError, match="of its own"):
        poise.compile("ik,moves")
