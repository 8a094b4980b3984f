"""The slower cases of IK beside the release: obstacles, far starts, unreachable targets, no closed form."""

import functools
from pathlib import Path

import clutter
import numpy as np
import trials
from oracle import travel

import poise
from benchmarks import workers
from benchmarks.report import figure, table

ITERATED = ("fanuc_crx10ial", "ufactory_xarm6", "kinova_gen3_lite", "abb_irb5400")
SEVEN = ("franka_panda", "kuka_iiwa14_spheres", "kinova_gen3", "abb_irb2400_on_rail", "rethink_baxter")
HEADER = ["Case", "Arm", "Release (µs)", "Now (µs)", "Gain", "Share: release", "Now"]


@functools.cache
def cluttered(folder, name, count, seed):
    return clutter.among_obstacles(clutter.load_arm(name, Path(folder)), count, seed)


def planted(folder, name, count, seed):
    arm, rng = trials.load_arm(name, Path(folder), collision=False), np.random.default_rng(seed)
    postures = trials.random_postures(arm.oracle, count, rng)
    return arm.robot, postures, arm.robot.fk(postures), rng


def least_travel(*problem):
    queries = cluttered(*problem)
    robot, rows = queries.arm.robot, queries.rows()
    lower, upper = queries.arm.oracle.lower, queries.arm.oracle.upper

    def call():
        return [poise.solve_ik(robot, target, start, scene=scene).q for target, start, scene in rows]

    def travels(q):
        """The release passes soft limits, and such an answer doesn't count."""
        return np.where(((lower <= q) & (q <= upper)).all(axis=1), travel(q, queries.starts), np.nan)

    call.judged = travels
    return call


def any_solution(folder, name, count, seed):
    """Targets round the MotionBenchMaker goals, which lie in shelves and boxes; or random ones in clutter."""
    rng, batches = np.random.default_rng(seed), []
    if name == "panda":
        goals = [goal for goal in trials.load_goals(Path(folder)) if goal.arm.name == name]
        arm, drawn = (
            goals[0].arm,
            [(goal.known + rng.normal(0, 0.05, (1000, 7)), goal.scene) for goal in goals],
        )
    else:
        queries = cluttered(folder, name, count, seed)
        arm, drawn = (
            queries.arm,
            [(rng.uniform(*queries.arm.oracle.span(), (1000, 7)), scene) for scene in queries.scenes[::100]],
        )
    for postures, scene in drawn:
        postures = postures.clip(*arm.oracle.span())
        batches.append(
            (arm.robot.fk(postures[poise.clearance(arm.robot, postures, scene) > 1e-3][:100]), scene)
        )
    return lambda: np.concatenate(
        [poise.solve_ik(arm.robot, targets, scene=scene).ok for targets, scene in batches]
    )


def warm_batch(*problem):
    robot, postures, targets, rng = planted(*problem)
    starts = (postures + rng.choice([-0.05, 0.05], postures.shape)).clip(robot.lower, robot.upper)
    return lambda: poise.solve_ik(robot, targets, starts).travel


def farther_start(*problem):
    robot, postures, targets, rng = planted(*problem)
    starts = (postures + rng.choice([-0.15, 0.15], postures.shape)).clip(robot.lower, robot.upper)
    rows = list(zip(targets, starts, strict=True))
    return lambda: [poise.solve_ik(robot, *row).travel for row in rows]


def unreachable(*problem):
    robot, _, reached, rng = planted(*problem)
    low, high = reached[:, :3, 3].min(axis=0), reached[:, :3, 3].max(axis=0)
    targets = poise.pose(rng.uniform(low, high, (len(reached), 3)), quat_wxyz=_turns(rng, len(reached)))
    return lambda: poise.solve_ik(robot, targets).ok


def every_branch(*problem):
    robot, _, targets, _ = planted(*problem)
    return lambda: [len(rows) for rows in poise.all_ik(robot, targets)]


def _turns(rng, count):
    return (turns := rng.normal(size=(count, 4))) / np.linalg.norm(turns, axis=1, keepdims=True)


CASES = {
    least_travel: ("Least travel among obstacles, one call", clutter.REDUNDANT),
    any_solution: ("Any solution among obstacles, batch", clutter.REDUNDANT),
    warm_batch: ("Starts 0.05 rad away, batch", ITERATED + SEVEN),
    farther_start: ("A start 0.15 rad away, one call", ITERATED + SEVEN),
    unreachable: ("Random poses in the workspace's box, batch", ITERATED + SEVEN),
    every_branch: ("`all_ik`, batch", ITERATED),
}


def answers(case, *problem):
    found = np.array((call := globals()[case](*problem))(), float)
    return np.nan_to_num(getattr(call, "judged", np.array)(found), nan=np.inf).tolist()


def shares(case, found):
    """For each of two rows of answers, the share that is as good as the better one."""
    if case in (least_travel, warm_batch, farther_start):
        return (np.isfinite(found) & (found <= 1.01 * found.min(axis=0) + 1e-9)).mean(axis=1)
    return found.sum(axis=1) / found.max(axis=0).sum()


def row(case, problem, old, new, rounds):
    found = np.array([each.run(__name__, "answers", case.__name__, *problem) for each in (old, new)])
    for each in (old, new):
        each.prepare(__name__, case.__name__, *problem)
    count = (found.max(axis=0) == 0).sum() if case is unreachable else found.shape[1]
    before, now = np.array(workers.best_seconds([old, new], rounds)) * 1e6 / count
    return [
        problem[1],
        figure(before),
        figure(now),
        f"{before / now:.1f}x",
        *(f"{share:.2%}" for share in shares(case, found)),
    ]


def run(folder, quick, cases=CASES, count=10_000, seed=2027):
    if not (folder / "scenes").is_dir() or not trials.index(folder):
        return None
    count, rounds, rows = (200, 1, []) if quick else (count, 3, [])
    with workers.release() as old, workers.worker() as new:
        for case in cases:
            for number, name in enumerate(CASES[case][1][: 1 if quick else None]):
                problem = (
                    str(folder.resolve()),
                    name,
                    count // 2 if CASES[case][1] is clutter.REDUNDANT else count,
                    seed,
                )
                rows.append(["" if number else CASES[case][0], *row(case, problem, old, new, rounds)])
    return (
        f"Mean time a target over {count:,} targets, or half as many among ten obstacles, with the scenes "
        f"already packed; best of {rounds}. For any solution, the Panda's targets lie round the "
        f"MotionBenchMaker goals. Elsewhere collisions are off. For random poses the time is that of the "
        f"batch over its failures. A share counts the answers within 1% of the lesser travel, or else "
        f"the targets or branches found, among those that either version finds. The release passes the "
        f"Panda's soft limits, and such an answer doesn't count.\n\n" + table(HEADER, rows)
    )
