"""Random bins of parts for a mesh Panda, and a whole picking cycle, for tests and benchmarks alike."""

import functools
from pathlib import Path
from typing import NamedTuple

import cells
import clouds
import coal
import following
import numpy as np
from oracle import Oracle

import poise

HOME = np.array([0, -0.6, 0, -2.1, 0, 1.5, 0.785])
DROP = poise.pose([0.1, 0.5, 0.3])
FINGERS = {"panda_finger_joint1": 0.035}
APPROACH, LIFT, UPRIGHT, RADIUS = 0.08, 0.2, 0.1, 0.003


class Bin(NamedTuple):
    parts: list
    #: The camera's points, and for each the part that it lies on, or -1.
    points: np.ndarray
    owners: np.ndarray
    grasps: np.ndarray
    grasped: np.ndarray


@functools.cache
def panda():
    (urdf, base, _), options = cells.files("panda")
    robot = poise.load_robot(urdf, base, "panda_hand_tcp", max_acceleration=10, **options)
    return robot.with_joint_values(FINGERS)


def oracle(part=None):
    (urdf, base, _), options = cells.files("panda")
    judge = Oracle(Path(urdf), base, "panda_hand_tcp", **options)
    judge.rest.update(FINGERS)
    if part is not None:
        judge.attach("panda_hand_tcp", coal.Box(*part.size), part.pose)
    return judge


def random_bin(seed, points=100_000, grasps=200):
    """Blocks on the floor of a bin, behind a post. Grasps come from above, leaning by up to 0.5 rad."""
    rng = np.random.default_rng(seed)
    place = poise.pose([rng.uniform(0.42, 0.55), rng.uniform(-0.25, -0.05), 0], [0, 0, rng.uniform(-3, 3)])
    sides = [([0.4, 0.005, 0.15], [0, y, 0.075]) for y in (-0.15, 0.15)]
    sides += [([0.005, 0.3, 0.15], [x, 0, 0.075]) for x in (-0.2, 0.2)] + [([0.6, 0.5, 1e-4], [0, 0, 0])]
    fixed = [poise.Box(size, pose=place @ poise.pose(at)) for size, at in sides]
    fixed.append(poise.Box([0.05, 0.05, 0.45], pose=poise.pose([0.45, 0.3, 0.225])))
    parts = []
    for x, y in np.stack(np.meshgrid([-0.14, -0.047, 0.047, 0.14], [-0.095, 0, 0.095]), -1).reshape(-1, 2):
        size, at = (
            rng.uniform([0.025, 0.025, 0.03], [0.05, 0.04, 0.08]),
            rng.uniform(-0.012, 0.012, 2) + np.array([x, y]),
        )
        parts.append(poise.Box(size, pose=place @ poise.pose([*at, size[2] / 2], [0, 0, rng.uniform(-3, 3)])))
    each = points // 5 // len(parts)
    owners = np.r_[np.repeat(np.arange(len(parts)), each), np.full(points - each * len(parts), -1)]
    seen = [clouds.surface_points([part], each, rng) for part in parts]
    seen = np.vstack([*seen, clouds.surface_points(fixed, (owners < 0).sum(), rng)])
    grasped = rng.integers(len(parts), size=grasps)
    turns = [[np.pi, rng.uniform(-0.5, 0.5), np.pi * rng.integers(2)] for _ in grasped]
    poses = [
        parts[k].pose @ poise.pose([0, 0, parts[k].size[2] / 2 - 0.012], rpy)
        for k, rpy in zip(grasped, turns, strict=True)
    ]
    return Bin(parts, seen + rng.normal(0, 3e-4, seen.shape), owners, np.array(poses), grasped)


class Cycle(NamedTuple):
    pick: poise.Plan
    lift: poise.Plan
    carry: poise.Plan
    part: poise.Box
    clouds: tuple


def cycle(bin, chosen=slice(None), effort=1):
    """A cycle from a new cloud. A grasp whose part can't be lifted or carried is dropped for the next."""
    robot, left = panda(), np.arange(len(bin.grasps))[chosen]
    before = poise.PointCloud(bin.points, RADIUS)
    scene = poise.Scene([before])
    while len(left) and (
        pick := poise.plan_move(robot, HOME, bin.grasps[left], approach=APPROACH, scene=scene, effort=effort)
    ):
        grasp, number = bin.grasps[left[pick.goal_index]], bin.grasped[left[pick.goal_index]]
        part = bin.parts[number].moved(np.linalg.inv(grasp))
        holding, after = (
            robot.with_object(part, name="part"),
            poise.PointCloud(bin.points[bin.owners != number], RADIUS),
        )
        rest, above = poise.Scene([after]), poise.pose([0, 0, LIFT]) @ grasp
        if lift := poise.plan_move(holding, pick.q[-1], above, linear=True, scene=rest):
            drops = (
                DROP
                @ poise.pose([0, 0, 0], np.outer(np.arange(8) * np.pi / 4, [0, 0, 1]))
                @ poise.pose(-grasp[:3, 3])
                @ grasp
            )
            if carry := poise.plan_move(
                holding, lift.q[-1], drops, upright=UPRIGHT, scene=rest, effort=effort
            ):
                return Cycle(pick, lift, carry, part, (before, after))
        left = np.delete(left, pick.goal_index)
    return None


def is_feasible(bin):
    """Whether some grasp gives a cycle when it is planned alone."""
    return any(cycle(bin, slice(k, k + 1), effort=0) for k in range(len(bin.grasps)))


def fault(found, step=0.01):
    """What coal and Pinocchio find wrong with a cycle, or None. The part may touch as it lifts off."""
    pick, lift, carry, part, (before, after) = found
    empty, holding = oracle(), oracle(part)
    rises = np.array([empty.fk(q)[2, 3] for q in lift.q]) - empty.fk(lift.q[0])[2, 3]
    stages = (
        (empty, before, pick.q),
        (empty, after, lift.q),
        (holding, after, lift.q[rises > 2 * RADIUS]),
        (holding, after, carry.q),
    )
    for judge, cloud, rows in stages:
        points, postures = clouds.Judge(judge, cloud), following.along(rows, step)
        if any(map(points.touches, postures)) or judge.contacts(postures, poise.Scene()).any():
            return "it collides"
    if following.largest_tilt(empty, carry) > UPRIGHT:
        return "it tilts the part"
    return following.timing_fault(pick + lift + carry)
