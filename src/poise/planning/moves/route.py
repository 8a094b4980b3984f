"""The plain move's route: from the start, through any via postures, to the goal."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from poise.collision.batch import Cell
from poise.collision.continuous import Proof, first_contacts
from poise.model.checks import Floats
from poise.model.robot import Robot
from poise.model.scene import Scene
from poise.planning.moves.blending import BlendedPath, blended
from poise.planning.moves.endpoints import Postures, endpoint_candidates, least_gap_of, nearest_ends
from poise.planning.moves.free_path import Search, explain_blocked, find_route, proof_for_gap
from poise.planning.timing.limits import MotionLimits, motion_limits

#: The lengths that are tried for the straight pass through a via posture, as shares of the longest.
_PASS_SHARES = (1.0, 0.5, 0.25, 0.1)
#: The robot stops at a via posture only if passing takes longer by more than this share.
_WORTH_A_STOP = 0.05


class FreeRoute(NamedTuple):
    """Corners whose lines keep the clearance of the proof.

    The path meets those that are `fixed`, if any are.
    """

    corners: Floats
    proof: Proof
    fixed: tuple[int, ...] = ()

    def blended(self, cell: Cell, limits: MotionLimits, speed: float = 1.0) -> BlendedPath:
        widths = np.full(len(self.corners), math.inf)
        for corner in self.fixed:
            widths[corner] = 0.0
        return blended(cell, self.proof, self.corners, widths, limits, speed)


def plain_route(
    robot: Robot, scene: Scene | None, cell: Cell, postures: dict[str, Any], search: Search
) -> FreeRoute | str:
    """The quickest route that is found through some postures or poses, or why there is none."""
    parts: list[FreeRoute] = []
    for (name, start), (next_name, goal) in itertools.pairwise(postures.items()):
        part = _between(
            robot, scene, cell, {name: parts[-1].corners[-1] if parts else start, next_name: goal}, search
        )
        if isinstance(part, str):
            return (
                f"from {name} to {next_name}, {part}" if len(postures) > 2 and part.startswith("no") else part
            )
        parts.append(part)
    return _through(cell, motion_limits(robot), parts) if len(parts) > 1 else parts[0]


def _between(
    robot: Robot, scene: Scene | None, cell: Cell, given: dict[str, Any], search: Search
) -> FreeRoute | str:
    start, goal = given.values()
    if isinstance(goal, Postures):
        proof = proof_for_gap(least_gap_of(robot, cell, np.vstack([start, goal.q])))
        corners = find_route(robot, cell, proof, start[None], goal.q, search)
        return (
            explain_blocked(robot, scene, np.array([start, goal.q[0]]))
            if corners is None
            else FreeRoute(corners, proof)
        )
    nearest: Floats | str
    if (
        start.ndim > 1
        or goal.ndim > 1
        or not (gap := least_gap_of(robot, cell, nearest := np.array([start, goal])))
    ):
        nearest, gap = nearest_ends(robot, scene, given, search.seed), 0.0
    if isinstance(nearest, str):
        return nearest
    for starts, goals in endpoint_candidates(robot, scene, start, goal, nearest):
        proof = proof_for_gap(gap or least_gap_of(robot, cell, np.concatenate([starts, goals])))
        if (corners := find_route(robot, cell, proof, starts, goals, search)) is not None:
            return FreeRoute(corners, proof)
    return explain_blocked(robot, scene, nearest)


def _through(cell: Cell, limits: MotionLimits, parts: list[FreeRoute]) -> FreeRoute:
    """The parts as one route, with a straight pass through each posture at which two of them meet."""
    proof = min(part.proof for part in parts)
    corners, fixed = [parts[0].corners[0]], []
    for part in (part for part in parts if len(part.corners) > 1):
        if len(corners) > 1:
            crossing = _pass(cell, proof, limits, np.array([*corners[-2:], part.corners[1]]))
            fixed.append(len(corners) - 1 + len(crossing) // 2)
            corners[-1:] = crossing
        corners += list(part.corners[1:])
    return FreeRoute(np.array(corners), proof, tuple(fixed))


def _pass(cell: Cell, proof: Proof, limits: MotionLimits, corner: Floats) -> list[Floats]:
    """For three postures: a short line through the middle one, in the mean direction of their two legs.

    It is that posture alone if no such line is free, or if it is quicker to stop there, as where the robot
    turns back.
    """
    legs = np.diff(corner, axis=0)
    seconds = np.abs(legs / limits.max_velocity).max(axis=1)
    velocity = (legs / seconds[:, None]).mean(axis=0)
    ramp = (limits.max_velocity / limits.max_acceleration + limits.max_acceleration / limits.max_jerk).max()
    best, least = [corner[1]], FreeRoute(corner, proof, (1,)).blended(cell, limits).timed(limits).duration
    least *= 1 + _WORTH_A_STOP
    for share in _PASS_SHARES if np.abs(velocity / limits.max_velocity).max() > 1e-3 else ():
        step = share * min(ramp / 2, seconds.min() / 3) * velocity
        route = np.array([corner[0], corner[1] - step, corner[1], corner[1] + step, corner[2]])
        inside = ((route >= limits.lower) & (route <= limits.upper)).all() and np.diff(route, axis=0).any(
            axis=1
        ).all()
        if inside and np.isnan(first_contacts(cell, route, proof)).all():
            duration = FreeRoute(route, proof, (2,)).blended(cell, limits).timed(limits).duration
            best, least = (list(route[1:-1]), duration) if duration < least else (best, least)
    return best
