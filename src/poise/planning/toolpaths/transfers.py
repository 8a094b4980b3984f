"""The moves that a plan adds: from its start, across a rapid, round a tool change, and to its end.

Each retracts along the tool's axis, crosses by a free move on the tool's side of the work, and approaches
along the axis again.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from poise.collision.batch import Cell
from poise.collision.cells import allowed_in
from poise.collision.continuous import first_contacts
from poise.model.checks import Floats
from poise.planning.moves.blending import BlendedPath
from poise.planning.moves.endpoints import end_gaps, posture_fault
from poise.planning.moves.free_path import Search, explain_blocked, find_route, proof_for_gap
from poise.planning.moves.route import FreeRoute
from poise.planning.timing.proof import tubes_of
from poise.planning.toolpaths.jobs import ToolJob
from poise.planning.toolpaths.keep_out import CLEARANCE, with_keep_out_zones
from poise.planning.toolpaths.retraction import RETRACTION, is_clear, retract, wanted_distance
from poise.planning.toolpaths.waypoints import Waypoints
from poise.planning.toolpaths.work_cell import (
    WANTED_CLEARANCE,
    are_lines_free,
    gaps_up_to,
    surroundings_only,
    with_margin,
)

#: Where a tool can't be changed above the path, other postures are sampled nearby: this many for each
#: standard deviation (rad), and a move is sought to this many of the nearest clear ones.
_SAMPLES, _SPREADS, _TRIES = 256, (0.1, 0.3, 0.9), 4
#: The effort of a free move, as for `plan_move`.
_EFFORT = 0.3
#: The collision checks for a move with the wanted clearance, and the places at which a move's spin is
#: measured.
_ROOMY_CHECKS, _SPIN_SAMPLES = 20_000, 500


class Transfer(NamedTuple):
    """What one tool does off the path. Any of the three parts may be absent.

    `retraction` and `approach` both run away from the path, and their `u` is the distance (m) from it.
    """

    retraction: Waypoints | None = None
    move: BlendedPath | None = None
    approach: Waypoints | None = None
    #: How much of the approach (m) may be in the stock, and so goes at feed.
    feed_length: float = 0.0
    #: The collision models in which the free move is free.
    cells: tuple[Cell, ...] = ()

    @property
    def end(self) -> Floats:
        """The last posture of a transfer that has no approach."""
        if self.move is not None:
            return self.move.path.points[-1].copy()
        assert self.retraction is not None
        return self.retraction.q[-1]


class Blocked(NamedTuple):
    """Why there is no transfer, and the part of it that fails."""

    part: Literal["retraction", "move", "approach"]
    cause: str


def lead_in(job: ToolJob, q: Floats, at_feed: bool) -> Transfer | Blocked:
    """The approach to the path from outside the stock. `at_feed` says that no rapid leads to this point."""
    approach = retract(job, q, wanted_distance(job, q, RETRACTION), [job])
    if approach is None:
        return Blocked("approach", _why_no_retraction(job, q))
    if job.cell.parts:
        touching = np.flatnonzero(end_gaps(job.cell.off_path, approach.q) <= 0)
        feed_length = approach.u[touching[-1] + 1] if len(touching) else CLEARANCE * at_feed
    else:
        feed_length = (float(job.box.distance_out(job.box.cuts, job.robot.fk(q))) + RETRACTION) * at_feed
    return Transfer(approach=approach, feed_length=feed_length)


def transfer(
    job: ToolJob, origin: Floats, q: Floats, *, least: float | None, at_feed: bool, max_checks: int
) -> Transfer | Blocked:
    """The transfer from any posture to one on the path.

    Args:
        job: The tool that moves.
        origin, q: The two postures.
        least: How far (m) to retract from the origin, or more if it takes that to leave the box round the
            toolpath. None where the origin is known to be clear.
        at_feed: Whether no rapid leads to the point of `q`.
        max_checks: The budget of collision checks for the free move.
    """
    retraction = None
    if least is not None:
        if (retraction := retract(job, origin, wanted_distance(job, origin, least), [job])) is None:
            return Blocked("retraction", _why_no_retraction(job, origin))
        origin = retraction.q[-1]
    if isinstance(arrival := lead_in(job, q, at_feed), Blocked):
        return arrival
    assert arrival.approach is not None
    move = _free_move(job, np.array([origin, arrival.approach.q[-1]]), max_checks)
    return (
        move
        if isinstance(move, Blocked)
        else arrival._replace(retraction=retraction, move=move.move, cells=move.cells)
    )


def leave_for(job: ToolJob, q: Floats, destination: Floats, max_checks: int) -> Transfer | Blocked:
    """From a tool's last posture on the path to a given one."""
    if (retraction := retract(job, q, wanted_distance(job, q, RETRACTION), [job])) is None:
        return Blocked("retraction", _why_no_retraction(job, q))
    move = _free_move(job, np.array([retraction.q[-1], destination]), max_checks)
    return move if isinstance(move, Blocked) else move._replace(retraction=retraction)


def leave_for_change(job: ToolJob, next_job: ToolJob, q: Floats, max_checks: int) -> Transfer | Blocked:
    """From a tool's last posture on the path to one in which both it and the next tool are clear."""
    both, wanted = [job, next_job], wanted_distance(job, q, RETRACTION, next_job)
    retraction = retract(job, q, wanted, both)
    if retraction is not None and _is_above(job, next_job, q, retraction.q[-1:])[0]:
        return Transfer(retraction)
    if (retraction := retract(job, q, wanted, [job])) is None:
        return Blocked("retraction", _why_no_retraction(job, q))
    lifted, robot = retraction.q[-1], job.robot
    spreads = np.repeat(_SPREADS, _SAMPLES)[:, None] * job.constraints.full_task.joints["unit"]
    samples = (lifted + spreads * np.random.default_rng(0).normal(size=spreads.shape)).clip(
        robot.lower, robot.upper
    )
    samples = samples[
        is_clear(both, samples) & _is_above(job, next_job, q, samples) & _is_above(job, job, q, samples)
    ]
    for posture in samples[np.linalg.norm(samples - lifted, axis=1).argsort()[:_TRIES]]:
        if not isinstance(move := _free_move(job, np.array([lifted, posture]), max_checks), Blocked):
            return move._replace(retraction=retraction)
    fault = posture_fault(next_job.cell.robot, next_job.cell.scene, lifted) or "it reaches into the work"
    return Blocked(
        "retraction", f"no posture was found in which both tools are clear; with the next, {fault}"
    )


def _is_above(job: ToolJob, other: ToolJob, last: Floats, postures: Floats) -> Any:
    """Whether the other tool's point is outside the box, and no lower than where this one left the path."""
    left, poses, box = job.robot.fk(last), other.robot.fk(postures), job.box
    higher = (left[:3, 3] - poses[:, :3, 3]) @ left[:3, 2] >= -1e-6
    return higher & (box.distance_out(box.all_points.grown(-1e-5), poses) < 1e-5)


def _free_move(job: ToolJob, ends: Floats, max_checks: int) -> Transfer | Blocked:
    cell = with_keep_out_zones(job.cell, job.robot, job.box, ends)
    if move := _blended_route(job, cell, ends, max_checks):
        found = Transfer(move=move, cells=(cell,))
        if job.cell.scene is not None and not job.cell.margin:
            found = _roomier(job, cell, move) or found
        return (
            found
            if _keeps_spin(job, found.move or move)
            else Blocked("move", "it would twist the tool past `spin`")
        )
    if np.isnan(first_contacts(job.cell.off_path, ends)[0]):
        return Blocked("move", "no free path was found that stays on the tool's side of the work")
    return Blocked("move", explain_blocked(job.cell.robot, job.cell.scene, ends))


def _roomier(job: ToolJob, cell: Cell, move: BlendedPath) -> Transfer | None:
    """This move if it has the wanted clearance, or else another that has, if one is found.

    Where an end has less, the move keeps most of what it has.
    """
    changing, ends = (
        job.cell.without_fixed_gaps(surroundings_only(job.cell.off_path), 2 * WANTED_CLEARANCE),
        move.path.points[[0, -1]],
    )
    margin = min(WANTED_CLEARANCE, 0.8 * float(gaps_up_to(changing, ends, 2 * WANTED_CLEARANCE)[:, 0].min()))
    cells = cell, with_margin(changing, margin)
    if _is_free(job, cells[1], move):
        return Transfer(move=move, cells=cells)
    allowed = allowed_in(cell, changing.obstacles.allowed)
    roomy = cell._replace(obstacles=cell.obstacles._replace(allowed=allowed, margin=margin))
    other = _blended_route(job, roomy, ends, _ROOMY_CHECKS)
    if other and (allowed.sum() == cell.obstacles.allowed.sum() or _is_free(job, cell, other)):
        return Transfer(move=other, cells=cells)
    return None


def _is_free(job: ToolJob, cell: Cell, move: BlendedPath) -> bool:
    points, tubes = np.ascontiguousarray(move.path.points), tubes_of(move.path, job.limits)[0]
    return bool(are_lines_free(cell, points[:-1], points[1:], tubes).all())


def _blended_route(job: ToolJob, cell: Cell, ends: Floats, max_checks: int) -> BlendedPath | None:
    if (gap := float(end_gaps(cell, ends).min())) <= 0:
        return None
    proof, search = proof_for_gap(gap), Search(0, _EFFORT, max_checks)
    corners = find_route(job.cell.robot, cell, proof, ends[:1], ends[1:], search)
    return None if corners is None else FreeRoute(corners, proof).blended(cell, job.limits)


def _keeps_spin(job: ToolJob, move: BlendedPath) -> bool:
    """Whether a move keeps the tool from spinning right round, which would wind up its cables."""
    if job.constraints.spin_reach >= math.pi:
        return True
    knots = move.path.knots
    R = job.from_base.fk(move.path.at(np.linspace(knots[0], knots[-1], _SPIN_SAMPLES)))
    spins = np.angle(
        (R[:, 0, 0] - R[:, 1, 1] + 1j * (R[:, 1, 0] + R[:, 0, 1])) / np.exp(1j * job.constraints.spin_middle)
    )
    return bool(np.abs(np.diff(spins)).max() < math.pi)


def _why_no_retraction(job: ToolJob, q: Floats) -> str:
    if job.cell.parts:
        fault = posture_fault(job.cell.robot, job.cell.scene, q) or "it is too near to an obstacle"
        return f"the tool can't retract along its axis until it is clear: {fault}"
    if job.box.among_cuts(job.robot.fk(q)):
        return (
            "the tool can't retract along its axis out of the box round the toolpath, which stands in for "
            "the part; give the part's own shapes as the workpiece"
        )
    return "the tool can't retract along its axis, and is too near to an obstacle for a free move"
