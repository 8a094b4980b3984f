"""The least collision-free travel among ten obstacles, and at singular poses."""

from importlib.metadata import version

import clutter
import dense
import frankik
import listing
import numba
import numpy as np
import pinocchio as pin
import trials
from oracle import travel

import poise
from benchmarks import closed_forms
from benchmarks.report import best_times, figure, percent, table

CLUTTERED = ["Arm", "Solver", "Solved", "Within 1%", "Time (µs)", "Times Poise's"]
SINGULAR = ["Arm", "Singularity", "Solved", "No farther", "Time (µs)", "EAIK: solved", "No farther"]


@numba.njit
def by_travel(rows, start, lower, upper):
    """A peer's solutions in their in-limit turns nearest the start, nearest first. Compiled, to be fair."""
    turned, costs = np.empty(rows.shape), np.zeros(len(rows))
    for i, j in np.ndindex(rows.shape):
        q = rows[i, j]
        least, most = np.ceil((lower[j] - q) / dense.TURN), np.floor((upper[j] - q) / dense.TURN)
        turned[i, j] = q + dense.TURN * min(max(np.rint((start[j] - q) / dense.TURN), least), most)
        costs[i] += (turned[i, j] - start[j]) ** 2 if least <= most else np.inf
    return turned[np.argsort(costs)[: np.isfinite(costs).sum()]]


@numba.njit
def exact_by_travel(rows, least_squares, start, lower, upper):
    return by_travel(rows[~least_squares], start, lower, upper)


def eaik_candidates(arm):
    calculate, lower, upper = closed_forms.eaik_robot(arm).calculate_IK, arm.oracle.lower, arm.oracle.upper

    def candidates(target, start):
        found = calculate(target)
        rows = found.Q
        return exact_by_travel(rows, found.is_LS, start, lower, upper) if len(rows) else ()

    return candidates


def frankik_candidates(arm):
    sample, zero, lower, upper = frankik.ik_sample_q7, np.zeros(7), arm.oracle.lower, arm.oracle.upper

    def candidates(target, start):
        found = sample(target, zero, False, 64, 332.0, True)
        return by_travel(np.array(found), start, lower, upper) if found else ()

    return candidates


def with_coal(queries, candidates):
    """A call that answers each query with the first of a peer's candidates that coal finds free.

    Coal has a sweep-and-prune broad phase, and works out no contacts.
    """
    oracle, cells, collide = queries.arm.oracle, {}, pin.computeCollisions
    model, data, nothing = oracle.model, oracle.data, np.full(len(oracle.lower), np.nan)
    np.testing.assert_allclose(oracle.configuration(queries.known[0]), queries.known[0])
    for scene in set(queries.scenes):
        placed = (cell := oracle.cell(scene)).createData()
        for request in placed.collisionRequests:
            request.enable_contact = False
        cells[scene] = pin.BroadPhaseManager_SSaPCollisionManager(model, cell, placed), cell, placed
    rows = [(np.asfortranarray(target), start, cells[scene]) for target, start, scene in queries.rows()]

    def solve(target, start, cell):
        for q in candidates(target, start):
            if not collide(model, data, cell[0], q, True):
                return q
        return nothing

    return lambda: [solve(*row) for row in rows]


def least_of_all_branches(queries):
    """For six joints: the nearest free one of ik-geo's branches, which neither contestant uses."""
    arm = queries.arm
    get_ik = closed_forms.ik_geo_robot(closed_forms.eaik_robot(arm)).get_ik
    nothing, found = np.full(6, np.nan), []
    for (target, start, scene), pose in zip(
        queries.rows(), closed_forms.ik_geo_targets(arm, queries.targets), strict=True
    ):
        rows = by_travel(np.array([q for q, _ in get_ik(*pose)]), start, arm.oracle.lower, arm.oracle.upper)
        found.append(
            next((q for q in rows if not arm.oracle.fault(q, target, scene, tolerance=1e-5)), nothing)
        )
    assert np.isfinite(found).all(axis=1).mean() > 0.99
    return np.array(found)


PEERS = {"ur5": ("EAIK with coal", eaik_candidates), "panda": ("frankik with coal", frankik_candidates)}


def cluttered_rows(arm, count, rounds):
    queries = clutter.among_obstacles(arm, count)
    robot, rows, solve_ik = arm.robot, queries.rows(), poise.solve_ik
    calls = {"Poise": lambda: [solve_ik(robot, T, start, scene=scene).q for T, start, scene in rows]}
    if arm.name in PEERS:
        name, candidates = PEERS[arm.name]
        calls[name] = with_coal(queries, candidates(arm))
    answers = [np.array(call()) for call in calls.values()]
    reference = queries.dense() if len(robot.lower) == 7 else least_of_all_branches(queries)
    times, lines = best_times(list(calls.values()), rounds), []
    for name, found, time in zip(calls, answers, times, strict=True):
        solved = queries.valid(found)
        shares = percent(solved), percent(solved & queries.within(found, reference))
        lines.append([arm.name, name, *shares, figure(time * 1e6 / count), f"{time / times[0]:.1f}"])
    return lines


def singular_row(arm, kind, count, rounds):
    rng = np.random.default_rng(0)
    postures = listing.singular_postures(arm, kind, count, rng)
    starts = trials.near_starts(arm.oracle, postures, rng)
    score = trials.try_postures(arm, postures, starts)
    queries = list(zip(trials.targets_of(arm.oracle, postures), starts, strict=True))
    [time] = best_times([lambda: [poise.solve_ik(arm.robot, *query).q for query in queries]], rounds)
    # At a singularity EAIK flags exact solutions as least squares, so the oracle picks among them all.
    calculate, least = closed_forms.eaik_robot(arm).calculate_IK, []
    for target, start in queries:
        rows = by_travel(np.reshape(calculate(target).Q, (-1, 6)), start, arm.oracle.lower, arm.oracle.upper)
        least.append(next((travel(q, start) for q in rows if not arm.oracle.fault(q, target)), np.inf))
    theirs = percent(np.isfinite(least)), percent(least <= travel(postures, starts) + 1e-6)
    return [arm.name, kind, percent(score.solved), percent(score.near), figure(time * 1e6 / count), *theirs]


def run(folder, quick):
    if not (folder / "scenes").is_dir() or not trials.index(folder):
        return None
    count, singular_count, rounds = (50, 100, 1) if quick else (2_000, 10_000, 3)
    arms = (clutter.load_arm(name, folder) for name in ("ur5", *clutter.REDUNDANT))
    cluttered = [row for arm in arms for row in cluttered_rows(arm, count, rounds)]
    arms = (trials.load_arm(name, folder, collision=False) for name in ("ur5", "kuka_kr6_r900"))
    singular = [
        singular_row(arm, kind, singular_count, rounds) for arm in arms for kind in listing.SINGULARITIES
    ]
    return (
        f"{count:,} single calls an arm, with random free targets and starts among {clutter.OBSTACLES} "
        f"boxes, spheres and cylinders, drawn anew every {clutter.QUERIES_A_SCENE} calls. "
        "The UR5, Panda and iiwa are sphere models; the others have a capsule a link. "
        "Solved is judged by Pinocchio and coal. "
        f"Travel is compared with a search of every curve of solutions in steps of {dense.STEP} rad, and for "
        f"the UR5 with ik-geo's branches. The peers are EAIK {version('eaik')} and frankik "
        f"{version('frankik')} at 64 samples: compiled code sorts their solutions by travel, and coal, "
        f"behind a broad phase, tests them until one is free. Mean time with the scenes already packed; best "
        f"of {rounds}.\n\n{table(CLUTTERED, cluttered)}\n\n"
        f"{singular_count:,} singular poses a row, with collisions off, from a start with every joint "
        f'{trials.NEAR} rad from a solution. "No farther" compares the travel with that solution\'s. At the '
        f"wrist, joint 5 is exactly 0.\n\n{table(SINGULAR, singular)}"
    )
