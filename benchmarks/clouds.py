"""Point clouds: building one, querying it, moves against it, and whole cycles of bin picking."""

import functools

import bins
import cells
import clouds
import numpy as np
from scipy.spatial import cKDTree

import poise
from benchmarks import moves
from benchmarks.report import best_times, figure, table

POINTS, POSTURES, BINS = 100_000, 2000, 100


def measure(goal, robot, mesh_robot):
    """Seconds to build, and to query; and of a move for each seed, if the cloud leaves its ends free."""
    rng = np.random.default_rng(0)
    points = clouds.surface_points(goal.scene.obstacles, POINTS, rng)
    scene, q = (
        poise.Scene([poise.PointCloud(points)]),
        rng.uniform(*goal.arm.oracle.span(), (POSTURES, len(robot.lower))),
    )
    builds = [
        lambda: poise.collides(robot, goal.start, poise.Scene([poise.PointCloud(points)])),
        lambda: cKDTree(points),
        lambda: cKDTree(points, balanced_tree=False, compact_nodes=False),
    ]
    queries = [
        functools.partial(poise.collides, arm, q, each)
        for arm in (robot, mesh_robot)
        for each in (None, scene)
    ]
    plans = [
        [
            functools.partial(poise.plan_move, robot, goal.start, goal.known, scene=each, effort=0, seed=seed)
            for each in (goal.scene, scene)
        ]
        for seed in range(moves.SEEDS)
    ]
    is_free = not poise.collides(robot, np.array([goal.start, goal.known]), scene).any()
    assert not is_free or all(plan().ok for _, plan in plans)
    return best_times(builds, 3), best_times(queries, 3), [best_times(pair, 3) for pair in plans if is_free]


def ratio_row(job, times, scale, against):
    ours, theirs = times
    return [job, figure(scale * ours), against, figure(scale * theirs), f"{ours / theirs:.2f}"]


def arm_rows(name, problems):
    mesh_robot = cells.load_arm(name).robot
    builds, queries, plans = zip(*(measure(*problem, mesh_robot) for problem in problems), strict=True)
    builds, queries, plans = (
        np.median(builds, axis=0),
        np.array(queries) / POSTURES,
        np.array([row for rows in plans for row in rows]),
    )
    rows = [
        ratio_row(f"{name}: build and query (ms)", builds[[0, k]], 1e3, peer)
        for k, peer in ((1, "`cKDTree`"), (2, "`cKDTree`, unbalanced"))
    ]
    for kind, own in (("spheres", queries[:, 1::-1]), ("meshes", queries[:, :1:-1])):
        rows.append(ratio_row(f"{name}: a posture, {kind} (µs)", np.median(own, axis=0), 1e6, "No scene"))
        rows.append(
            ratio_row("The same in the worst scene", own[(own[:, 0] / own[:, 1]).argmax()], 1e6, "No scene")
        )
    for label, share in (("median", 50), ("95th percentile", 95)):
        rows.append(
            ratio_row(
                f"{name}: {len(plans)} moves, {label} (ms)",
                np.percentile(plans, share, axis=0)[::-1],
                1e3,
                "The primitives",
            )
        )
    return rows


def bin_row(count):
    seconds, solved, faults, feasible = [], 0, 0, 0
    for seed in range(1000, 1000 + count):
        found = bins.cycle(bin := bins.random_bin(seed, POINTS))
        solved, feasible = solved + bool(found), feasible + bool(found or bins.is_feasible(bin))
        if found:
            faults += bins.fault(found) is not None
            seconds += best_times([functools.partial(bins.cycle, bin)], 2)
    return [
        f"{feasible} of {count}",
        solved,
        faults,
        *map(figure, 1e3 * np.percentile(seconds, [50, 95, 100])),
    ]


def run(folder, quick):
    problems = [
        problem for problem in moves.problems(str(folder.resolve())) if moves.has_valid_ends(*problem)
    ]
    rows = [
        row
        for name in (moves.SPEEDS if problems else ())
        for row in arm_rows(
            name, [each for each in problems if each[0].arm.name == name][:: 20 if quick else 1]
        )
    ]
    bin_header = ["Feasible bins", "Solved", "Faults", "Median (ms)", "95th percentile (ms)", "Longest (ms)"]
    return (
        f"{POINTS:,} points with 5 mm balls on the surfaces of each MotionBenchMaker scene; medians over the "
        f"scenes, best of 3. Postures are random, in batches of {POSTURES:,}. Moves have `effort=0`, and "
        f"leave out the problems whose ends touch the balls.\n\n"
        f"{table(['Job', 'Poise', 'Against', 'Its figure', 'Ratio'], rows)}\n\n"
        f"A cycle on a mesh Panda at the default effort: a new cloud of {POINTS:,} points, a move to one of "
        f"200 grasps with its approach, a second new cloud without the part, a lift, and a carry within 0.1 "
        f"rad of upright. A bin is feasible if some grasp gives a cycle when it is planned alone. A fault is "
        f"a contact by coal at steps of 0.01 rad, a tilt, or a limit passed.\n\n"
        + table(bin_header, [bin_row(2 if quick else BINS)])
    )
