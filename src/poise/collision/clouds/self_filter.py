"""Drops the points of a cloud that lie on a robot."""

from typing import Any

import numpy as np

from poise.collision.batch import Cell
from poise.collision.cells import cell_of, require_shapes
from poise.collision.clouds.search import point_distances
from poise.collision.solids import Tree, may_be_within
from poise.compute.driver import float_scratch, lane_scratch
from poise.compute.kernel import Kernel
from poise.compute.lanes import WIDTH, Mask, Span, any_lane, like, negate, pick, shared, where
from poise.compute.rows import load_rows, read_pose
from poise.compute.vectors import Vec, invert, load_frame, load_vec, locate, store_frame, store_vec
from poise.model.checks import Floats, one_posture
from poise.model.kinematics import forward, frame_scratch_size
from poise.model.robot import Robot, require_robot


def points_off_robot(points: Floats, pose: Floats, robot: Robot, q: Any, distance: float) -> Floats:
    """Those of some points, in a frame at a pose, that are farther than a distance from the robot."""
    robot, q = require_robot(robot).by_name(q, "q")
    cell, kept = cell_of(robot, None), np.empty_like(points)
    require_shapes(robot)
    posture = one_posture(q, cell.chain.size, "q")
    return kept[: _filter_kernel.run(cell, posture, pose, points, distance, kept)]


@Kernel
def _filter_kernel(cell: Cell, q: Span, pose: Span, points: Span, distance: float, kept: Span) -> int:
    """Copy the points that are farther than a distance from every body, and count them."""
    frames, p, count = float_scratch(frame_scratch_size(cell.chain)), lane_scratch(3), 0
    store_frame(frames, 0, invert(read_pose(pose, 0)))
    forward(cell.chain, q, frames)
    for first in range(0, len(points) // 3, WIDTH):
        lanes = load_rows(points, first, p)
        off = _are_off_arm(cell, frames, load_vec(p, 0), distance + 1e-8)
        for lane in range(lanes):
            store_vec(kept, count, load_vec(points, first + lane))
            count += pick(off, lane)
    return count


@shared
def _are_off_arm(cell: Cell, frames: Span, p: Vec, distance: float) -> Mask:
    arm, far = cell.arm, like(p[0], distance)
    for number in range(len(arm.bodies)):
        body = arm.bodies[number]
        local, envelope = locate(load_frame(frames, body.carrier), p), arm.solids[body.envelope]
        if any_lane(may_be_within(envelope, locate(envelope.frame, local), far)):
            for index in range(body.first, body.last):
                solid = arm.solids[index]
                found = point_distances(Tree(solid, arm.nodes), locate(solid.frame, local), far, far)
                far = where(found < far, -1e30, far)
    return negate(far < 0.0)
