"""Keeps a carried part upright: the limits on tilt for a move, and random postures brought within them."""

import math
from typing import Any

import numpy as np

from poise.collision.batch import Cell
from poise.collision.tilt import TILT_LIMIT, TILT_SLACK, tilt_of
from poise.compute.driver import lane_scratch
from poise.compute.lanes import Span, any_lane, like, shared, subroutine, where
from poise.compute.vectors import cross, dot, load_vec, norm, scale
from poise.errors import PoiseError
from poise.model.checks import Floats, number
from poise.model.kinematics import frame_scratch_size, link_frames
from poise.model.robot import Robot
from poise.planning.moves.search_space import SearchSpace

#: A tighter limit (rad) would need more corners than a route may have.
LEAST_ANGLE = 1e-3
#: A posture is brought to this share of the limit, which leaves the rest for the lines that end in it.
_AIM, _NEWTON_STEPS = 0.4, 8


def checked_angle(upright: object) -> float:
    if (
        isinstance(upright, bool)
        or not LEAST_ANGLE <= (angle := number(upright, "upright", zero=True)) <= math.pi
    ):
        raise PoiseError(f"upright must be an angle of {LEAST_ANGLE} to pi, in radians, not {upright!r}.")
    return angle


def vertical_of(robot: Robot) -> Floats:
    """The root link's z axis in the base frame, which differs from the base's own on a wall or a ceiling."""
    return np.array([0.0, 0.0, 1.0]) if robot.base_moves else robot.mounts[robot.description.root].pose[:3, 2]


def with_tilt_limits(robot: Robot, cell: Cell, start: Floats, angle: float) -> Cell:
    """The cell in which what each tool holds vertical at the start stays so within an angle."""
    chain, vertical, rows = robot.chain, vertical_of(robot), []
    axes = robot.carrier_poses(np.zeros(chain.size))[:, :3, 2]
    for tip, pose in zip(chain.tips, poses_of(robot, start), strict=True):
        level = 0
        for frame in chain.path_to(tip.frame):
            if not chain.stages[frame - 1].prismatic and abs(axes[frame] @ vertical) < 1 - 1e-15:
                break
            level = frame
        rows.append((tip.frame, level, vertical @ pose[:3, :3] @ tip.tool[:3], vertical, angle))
    return cell._replace(obstacles=cell.obstacles._replace(tilt_limits=np.array(rows, TILT_LIMIT)))


def poses_of(robot: Robot, end: Floats) -> Floats:
    """(tips, 4, 4): the tools' poses in a posture, or the poses themselves."""
    return (robot.fk(end) if end.ndim == 1 else end).reshape(-1, 4, 4)


def tilts_at(robot: Robot, cell: Cell, poses: Floats) -> Floats:
    """The largest tilt for each of a batch of the tools' poses."""
    limits = cell.obstacles.tilt_limits
    in_tools = np.einsum("tij,tj->ti", robot.chain.tips["tool"][:, :3], limits["direction"])
    cosines = np.einsum(
        "ktij,tj,ti->kt",
        poses.reshape(len(poses), len(limits), 4, 4)[..., :3, :3],
        in_tools,
        limits["vertical"],
    )
    return np.arccos(cosines.min(axis=1).clip(-1, 1))


def are_upright(robot: Robot, cell: Cell, poses: Floats) -> Any:
    limits = cell.obstacles.tilt_limits
    return (
        tilts_at(robot, cell, poses) < limits[0].angle - 10 * TILT_SLACK
        if len(limits)
        else np.ones(len(poses), bool)
    )


@shared
def longest_step(space: SearchSpace) -> float:
    """About the longest line between upright postures that stays upright. Its tilt grows with its square."""
    limits = space.cell.obstacles.tilt_limits
    return 3.0 * math.sqrt(limits[0].angle) if len(limits) else math.inf


@subroutine
def make_upright(space: SearchSpace, q: Span) -> None:
    """Move each lane's posture towards less tilt by Newton's method, within the space's bounds."""
    chain, limits = space.cell.chain, space.cell.obstacles.tilt_limits
    frames, slopes = lane_scratch(frame_scratch_size(chain)), lane_scratch(len(q))
    for step in range(_NEWTON_STEPS * len(limits)):
        link_frames(chain, q, frames)
        limit = limits[step % len(limits)]
        tilt, direction = tilt_of(limit, frames)
        if not any_lane(tilt > 1.25 * _AIM * limit.angle):
            continue
        righting, frame = cross(direction, limit.vertical), limit.frame
        righting = scale(righting, 1.0 / max(norm(righting), 1e-100))
        for j in range(len(q)):
            slopes[j] = like(tilt, 0.0)
        while frame > limit.level:
            stage = chain.stages[frame - 1]
            if not stage.prismatic:
                slopes[stage.variable] += stage.ratio * dot(load_vec(frames, 4 * frame + 2), righting)
            frame = stage.parent
        squared = like(tilt, 0.01)
        for j in range(len(q)):
            stopped = where(slopes[j] > 0.0, q[j] >= space.upper[j], q[j] <= space.lower[j])
            slopes[j] = where(stopped, 0.0, slopes[j])
            squared += slopes[j] * slopes[j]
        size = max(tilt - _AIM * limit.angle, 0.0) / squared
        for j in range(len(q)):
            q[j] = where(
                slopes[j] == 0.0, q[j], min(max(q[j] + size * slopes[j], space.lower[j]), space.upper[j])
            )
