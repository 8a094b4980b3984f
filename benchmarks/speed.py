"""IK against Robotics Toolbox's `ik_LM`, on the arms of six and seven joints, with collisions off."""

from importlib.metadata import version

import numpy as np
import roboticstoolbox as rtb
import trials

import poise
from benchmarks.report import best_times, figure, percent, table

#: Its fastest settings that reach 1e-6: iterations, searches, tolerance, mask, limits, damping and method.
SETTINGS = (20, 500, 5e-13, None, True, 0.1, "chan")
OFFSETS = (0.05, 0.15, 0.5)
HEADER = ["Arm", "`ik_LM` (µs)", "Solved", "Poise, one call (µs)", "Poise, batch (µs)", "Solved"]


def toolbox_chain(arm):
    """The chain in the fewest elementary transforms; None if a joint mimics another, which they can't say."""
    chain, steps = arm.robot.chain, []
    if chain.depth != chain.size:
        return None
    for stage, *limits in zip(chain.stages, *arm.oracle.span(), strict=False):
        joint = rtb.ET.tz if stage["prismatic"] else rtb.ET.Rz
        steps += [*_constant(stage["origin"]), joint(flip=bool(stage["ratio"] < 0), qlim=np.array(limits))]
    ets = rtb.ETS([*steps, *_constant(chain.tips[0].tool)])
    probe = np.linspace(0.1, 0.7, chain.size)
    np.testing.assert_allclose(ets.eval(probe), arm.oracle.fk(probe), atol=1e-9)
    return ets


def _constant(columns):
    matrix = np.vstack([np.reshape(columns, (4, 3)).T, [0, 0, 0, 1]])
    return [] if np.array_equal(matrix, np.eye(4)) else [rtb.ET.SE3(matrix)]


def race(arm, targets, starts, rounds):
    """A row of the table. Each solver runs once untimed, which compiles it and gives the answers to judge."""
    robot, ets, solve_ik = arm.robot, toolbox_chain(arm), poise.solve_ik
    queries = list(zip(targets, [None] * len(targets) if starts is None else starts, strict=True))

    def single():
        return [solve_ik(robot, target, start).q for target, start in queries]

    def batch():
        return solve_ik(robot, targets, starts).q

    def peer():
        return [ets.ik_LM(target, start, *SETTINGS).q for target, start in queries]

    def solved(answers):
        return percent([fault is None for fault in trials.faults(arm.oracle, answers, targets)])

    def microseconds(*calls):
        return [seconds * 1e6 / len(targets) for seconds in best_times(calls, rounds)]

    answers = batch()
    np.testing.assert_array_equal(single(), answers)
    if ets is None:
        return [arm.name, "no mimic joints", "", *map(figure, microseconds(single, batch)), solved(answers)]
    peer_solved = solved(peer())
    theirs, *ours = microseconds(peer, single, batch)
    compared = [f"{figure(time)} ({theirs / time:.1f}x)" for time in ours]
    return [arm.name, figure(theirs), peer_solved, *compared, solved(answers)]


def partly_unreachable(targets, rng):
    """The targets, with every fourth moved to a random place in the box round them all."""
    moved, places = targets.copy(), targets[:, :3, 3]
    moved[::4, :3, 3] = rng.uniform(places.min(axis=0), places.max(axis=0), places[::4].shape)
    return moved


def run(folder, quick):
    count, rounds = (100, 1) if quick else (5000, 3)
    titles = [
        "Any solution",
        f"The same for {count // 10} poses, of which every fourth is moved to a random place, and so often "
        f"out of reach",
        *(
            f"From a start with every joint {offset} rad away (Poise seeks the least travel)"
            for offset in OFFSETS
        ),
    ]
    tables = [[] for _ in titles]
    for name in trials.arm_names(folder):
        arm, rng = trials.load_arm(name, folder, collision=False), np.random.default_rng(0)
        if len(arm.robot.joint_names) in (6, 7):
            postures = trials.random_postures(arm.oracle, count, rng)
            targets, signs = trials.targets_of(arm.oracle, postures), rng.choice([-1, 1], postures.shape)
            jobs = [(targets, None), (partly_unreachable(targets[: count // 10], rng), None)]
            jobs += [(targets, (postures + offset * signs).clip(*arm.oracle.span())) for offset in OFFSETS]
            for rows, job in zip(tables, jobs, strict=True):
                rows.append(race(arm, *job, rounds))
    return (
        f"Mean time a pose over {count:,} poses of random postures, with the joints read and failures "
        f"included; best of {rounds}. In brackets, the speed-up over `ik_LM` of Robotics Toolbox "
        f"{version('roboticstoolbox-python')}, at settings that solve nearly all. Collisions are off. Solved "
        f"means within the limits, 1e-6 m and 1e-6 rad, by Pinocchio.\n\n"
        + "\n\n".join(
            f"{title}:\n\n{table(HEADER, rows)}" for title, rows in zip(titles, tables, strict=True)
        )
    )
