"""A stretch of a toolpath as few linear moves, each checked as a controller interpolates it.

A controller takes the tool point straight, turns the tool evenly about one axis, and moves the external axes
evenly. So between two targets its spin is not the plan's. A move is split until it keeps the tolerance, and
until the postures that follow from it are valid, nearly as stiff as the plan's, and proven free.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from poise.model.checks import Floats
from poise.planning.plan import Plan
from poise.planning.programs.program import Moves
from poise.planning.programs.stretches import ToolStretch
from poise.planning.toolpaths.cartesian_path import halts_of, resampled
from poise.planning.toolpaths.constraints import Constraints
from poise.planning.toolpaths.curve import AXIS_LENGTH
from poise.planning.toolpaths.jobs import ToolJob
from poise.planning.toolpaths.projection import project_to
from poise.planning.toolpaths.work_cell import WANTED_CLEARANCE, are_lines_free, gaps_up_to, has_pairs

#: Shares of the tolerance: how far an added row may be from the path; how far a move may pass from the rows
#: that it replaces; and what moves and blends may use in all, which leaves the rest for the printed digits.
_ROW_SHARE, _MERGE_SHARE, _WHOLE_SHARE = 0.6, 0.3, 0.96
#: With compensation, the first two are these.
_COMPENSATED_SHARES = (0.75, 0.1)
#: No joint turns more (rad) in a move, so that a controller keeps its configuration; nor does the tool.
MAX_TURN = math.radians(80)
#: A move is checked at steps of the joints of this size (rad or m), where they must be this near to the
#: plan's.
_STEP, _SAME_BRANCH = 0.01, 0.5
#: The shares of the plan's least stiffness, and of its singularity margin, that a move must keep.
_STIFFNESS_SHARE, _MARGIN_SHARE = 0.97, 0.8
#: A blend takes at most this share of a move, so that two never meet. A smaller one (m) is a stop.
_BLEND_SHARE, _LEAST_BLEND = 0.39, 2e-6
#: Where the tool point hardly moves, a radian of the tool or of a joint counts as this distance (m).
PER_RADIAN = 0.002
#: The arm's joints stay this far (rad) from their limits, which a rounded target would otherwise pass.
_LIMIT_ROOM = 1e-4
#: The tool's greatest speed (m/s) that controllers take, and the greatest ratio of two feeds that are alike.
TOP_SPEED, _LIKE_FEEDS = 2.0, 1.5
#: The share of its speed limit that a joint may need.
_FASTEST = 0.9


class _Samples(NamedTuple):
    """Postures along some moves, at least three for each: its move, its share of that, and its joints."""

    move: Any
    share: Floats
    q: Floats


class _Follower:
    """A stretch's rows, and a controller's way along moves between some of them."""

    def __init__(self, plan: Plan, stretch: ToolStretch, external: tuple[int, ...]) -> None:
        job: ToolJob = stretch.job
        self.job, self.external, self.rows = (
            job,
            list(external),
            np.arange(stretch.first_row, stretch.last_row + 1),
        )
        self.q, points = plan.q[self.rows], plan.path_index[self.rows]
        self.poses, self.constraints = job.robot.fk(self.q), _as_controller(job, self.external)
        self.floor = _STIFFNESS_SHARE * plan.worst_stiffness if plan.objective == "worst" else 0.0
        self.cutting = plan.cutting[self.rows]
        steps = np.linalg.norm(np.diff(self.poses[:, :3, 3], axis=0), axis=1)
        turns = np.abs(np.diff(self.q, axis=0)).max(axis=1, initial=0)
        self.places, self.joint_travel = (
            np.r_[0.0, each.cumsum()] for each in (np.maximum(steps, PER_RADIAN * turns), turns)
        )
        #: The rows that lie on the path, and how far the others may be from it.
        self.exact = np.isin(self.rows, self.rows[[0, -1]]) | (points >= 0) | (job.load is not None)
        shares = (_ROW_SHARE, _MERGE_SHARE) if job.load is None else _COMPENSATED_SHARES
        self.offsets = job.tolerance * shares[0] * np.where(self.exact, job.load is not None, 1.0)
        self.allowed = job.tolerance * shares[1]
        #: The rows whose tool axes are followed. A lean is in every row.
        self.aimed = np.flatnonzero(self.exact | (job.max_tilt > 0))
        self.stops = (points >= 0) & halts_of(plan.path or job.path)[points]
        self.stops[[0, -1]] = True

    def strays(self, targets: Any) -> Floats:
        """How far each exact row is from the move that replaces it; 0 for the other rows."""
        move = (np.searchsorted(targets, np.arange(len(self.q)), "right") - 1).clip(max=len(targets) - 2)
        first, last = self.poses[targets[move], :3, 3], self.poses[targets[move + 1], :3, 3]
        ends = self.places[targets]
        share = (self.places - ends[move]) / (np.diff(ends)[move] + 1e-300)
        offsets, chords = self.poses[:, :3, 3] - first, last - first
        nearest = ((offsets * chords).sum(axis=1) / ((chords**2).sum(axis=1) + 1e-300)).clip(0, 1)
        # A path that turns back on itself lies on the chord, but not in its order.
        backwards = np.abs(nearest - share) * np.linalg.norm(chords, axis=1) > 100 * self.allowed
        apart = np.linalg.norm(offsets - np.where(backwards, share, nearest)[:, None] * chords, axis=1)
        return apart * self.exact

    def follow(self, begins: Any, ends: Any) -> tuple[_Samples, Any, Floats]:
        """The postures along some moves, whether each move is valid, and how far its axis strays (m)."""
        from scipy.spatial.transform import Rotation

        counts = (
            np.ceil((self.joint_travel[ends] - self.joint_travel[begins]) / _STEP).astype(int).clip(2) + 1
        )
        move, firsts = np.repeat(np.arange(len(ends)), counts), counts.cumsum() - counts
        share = ((np.arange(len(move)) - firsts[move]) / (counts - 1)[move])[:, None]
        first, last = self.poses[begins], self.poses[ends]
        turns = Rotation.from_matrix(first[:, :3, :3].swapaxes(1, 2) @ last[:, :3, :3]).as_rotvec()
        poses = first[move]
        poses[:, :3, :3] = poses[:, :3, :3] @ Rotation.from_rotvec(share * turns[move]).as_matrix()
        poses[:, :3, 3] += share * (last - first)[move, :3, 3]
        places = self.places[begins][move] + share[:, 0] * (self.places[ends] - self.places[begins])[move]
        planned, straight = (
            resampled(self.q, self.places, places),
            self.q[begins][move] + share * (self.q[ends] - self.q[begins])[move],
        )
        seeds = planned.copy()
        seeds[:, self.external] = straight[:, self.external]
        q, scores = project_to(
            self.constraints, poses, self._loads(poses, (last - first)[move, :3, 3]), seeds
        )

        axes = self._aimed_axes(places)
        strays = AXIS_LENGTH * np.linalg.norm(poses[:, :3, 2::-2][..., : axes.shape[-1]] - axes, axis=1).max(
            axis=1
        )
        floors = self.floor * (self.cutting[begins] & self.cutting[ends] & (ends > begins + 1))[move]
        faulty = ~(scores > np.nan_to_num(floors)) | (np.abs(q - planned).max(axis=1) > _SAME_BRANCH)
        room = np.minimum(q - self.job.robot.lower, self.job.robot.upper - q)
        faulty |= (np.delete(room, self.external, axis=1) < _LIMIT_ROOM).any(axis=1)
        faulty |= self._loses_clearance(q, planned)
        faulty[1:] |= (np.diff(move) == 0) & (np.abs(np.diff(q, axis=0)).max(axis=1) > 5 * _STEP)
        valid = ~np.logical_or.reduceat(faulty, firsts) & (np.linalg.norm(turns, axis=1) < MAX_TURN)
        valid &= np.abs(self.q[ends] - self.q[begins]).max(axis=1) < MAX_TURN
        samples = _Samples(move, share[:, 0], q)
        valid[move[1:][~self._are_steps_free(samples, valid)]] = False
        return samples, valid, np.maximum.reduceat(strays, firsts)

    def _are_steps_free(self, samples: _Samples, due: Any) -> Any:
        """A curve strays from its chord by an eighth of its second difference. A tube is four times that."""
        move, _, q = samples
        bends = np.zeros_like(q)
        bends[1:-1] = np.abs(np.diff(q, 2, axis=0)) * (move[2:] == move[:-2])[:, None]
        steps, free = np.flatnonzero((np.diff(move) == 0) & due[move[1:]]), np.ones(len(q) - 1, bool)
        free[steps] = are_lines_free(
            self.constraints.cell,
            q[steps],
            q[steps + 1],
            np.maximum(bends[steps], bends[steps + 1]) / 2 + 1e-9,
        )
        return free

    def _loses_clearance(self, q: Floats, planned: Floats) -> Any:
        if not has_pairs(cell := self.constraints.clearance_cell):
            return np.zeros(len(q), bool)
        lost = (gaps := gaps_up_to(cell, q, WANTED_CLEARANCE)[:, 0]) < WANTED_CLEARANCE
        lost[lost] = (
            gaps[lost] < 0.9 * gaps_up_to(cell, planned[lost], WANTED_CLEARANCE)[:, 0] - self.job.tolerance
        )
        return lost

    def _aimed_axes(self, places: Floats) -> Floats:
        """(m, 3, k): the tool's z, and its x if the path gives one."""
        count = 1 if self.job.path.x_axes is None else 2
        columns = self.poses[self.aimed, :3, 2::-2][..., :count]
        after = np.searchsorted(self.places[self.aimed], places).clip(1, len(self.aimed) - 1)
        begin, end = self.places[self.aimed][after - 1], self.places[self.aimed][after]
        share, first, last = (
            ((places - begin) / (end - begin + 1e-300)).clip(0, 1)[:, None, None],
            columns[after - 1],
            columns[after],
        )
        angle = 2 * np.arcsin((np.linalg.norm(last - first, axis=1, keepdims=True) / 2).clip(1e-9, 1))
        return (np.sin((1 - share) * angle) * first + np.sin(share * angle) * last) / np.sin(angle)

    def _loads(self, poses: Floats, headings: Floats) -> Floats:
        """In a plunge the direction of the force is not known here, so the tool's axis stands for it."""
        path = self.job.cartesian(slice(0, 1))._replace(heading=headings)
        return path.loads(headings[:, 0], poses, self.job.force, np.arange(len(poses)))


def linear_moves(plan: Plan, stretch: ToolStretch, external: tuple[int, ...]) -> Moves:
    follower = _Follower(plan, stretch, external)
    changes = np.r_[False, (np.diff(stretch.feeds) != 0)[1:] | (np.diff(stretch.least_times > 0))[1:], False]
    targets = np.flatnonzero(follower.stops | changes)
    while len(far := np.flatnonzero((strays := follower.strays(targets)) > follower.allowed)):
        moves = np.unique(np.searchsorted(targets, far))
        targets = np.union1d(targets, _splits(targets[moves - 1], targets[moves], strays))
    begins, ends, done = targets[:-1], targets[1:], []
    while len(ends):
        samples, valid, axis_strays = follower.follow(begins, ends)
        single, off_path = ends == begins + 1, np.maximum(follower.offsets[begins], follower.offsets[ends])
        valid &= single | (axis_strays <= follower.allowed + off_path)
        settled = valid | single
        done.append(_settled(follower, samples, begins, ends, valid, axis_strays, settled))
        begins, ends = begins[~settled], ends[~settled]
        middles = _splits(begins, ends, 1.0 * follower.exact)
        begins, ends = np.r_[begins, middles], np.r_[middles, ends]
    found = _Checked(*map(np.concatenate, zip(*done, strict=True)))
    return _with_blends(
        plan, follower, stretch, _Checked(*(column[found.ends.argsort()] for column in found))
    )


class _Checked(NamedTuple):
    """Moves that need no more splitting."""

    begins: Any
    ends: Any
    #: Whether the move is valid as a linear one. If not, it joins two rows, and a joint move stands in.
    linear: Any
    axis_strays: Floats
    #: The least time that the joints' speeds allow; the share between two samples; and the joints' steps over
    #: that share at the move's beginning and end.
    least_seconds: Floats
    spacing: Floats
    first_steps: Floats
    last_steps: Floats


def _settled(
    follower: _Follower, samples: _Samples, begins: Any, ends: Any, valid: Any, strays: Floats, settled: Any
) -> _Checked:
    firsts = np.flatnonzero(samples.share == 0)
    steps, spacing = np.diff(samples.q, axis=0), samples.share[firsts + 1]
    seconds = (np.abs(steps) / follower.job.limits.max_velocity).max(axis=1) * (np.diff(samples.move) == 0)
    least = np.maximum.reduceat(seconds, firsts) / spacing / _FASTEST
    columns = begins, ends, valid, strays, least, spacing, steps[firsts], steps[np.r_[firsts[1:] - 2, -1]]
    return _Checked(*(column[settled] for column in columns))


def _splits(begins: Any, ends: Any, merits: Floats) -> Any:
    """For each move, its row of most merit. To keep the rounds few, rows near the middle count more."""
    counts = ends - begins - 1
    move, firsts = np.repeat(np.arange(len(ends)), counts), counts.cumsum() - counts
    rows = np.arange(len(move)) - firsts[move] + begins[move] + 1
    share = (rows - begins[move]) / (ends - begins)[move]
    order = np.lexsort((-(merits[rows] + 1e-12) * (share * (1 - share)) ** 0.25, move))
    return rows[order[firsts]]


def _with_blends(plan: Plan, follower: _Follower, stretch: ToolStretch, moves: _Checked) -> Moves:
    """Give each corner the widest blend that the tolerance leaves, if that is free."""
    begins, ends, poses, tolerance = moves.begins, moves.ends, follower.poses, follower.job.tolerance
    chords = poses[ends, :3, 3] - poses[begins, :3, 3]
    lengths = np.linalg.norm(chords, axis=1) + 1e-12
    programmed = np.add.reduceat(stretch.least_times[1:], begins)
    feeds = stretch.feeds[ends].clip(max=TOP_SPEED)
    seconds = np.max([lengths / feeds, programmed, moves.least_seconds * moves.linear], axis=0)
    timed = ~moves.linear | (lengths < 0.5 * np.diff(follower.places[np.r_[0, ends]]))
    seconds = np.where(timed, np.maximum(seconds, np.diff(plan.time[follower.rows[np.r_[0, ends]]])), seconds)

    strays = np.maximum.reduceat(follower.strays(np.r_[0, ends])[:-1], begins)
    offsets = np.maximum(follower.offsets[begins], follower.offsets[ends])
    own = follower.offsets[ends[:-1]] if follower.job.load is None else 0.0
    left = _WHOLE_SHARE * tolerance - np.maximum(
        own, _larger_neighbour(strays + offsets * (strays > 0) + offsets * (follower.job.load is not None))
    )
    left_of_axis = _WHOLE_SHARE * tolerance - _larger_neighbour(
        moves.axis_strays + offsets * (follower.job.max_tilt > 0)
    )
    # A circular blend of radius r passes r tan(angle / 4) from its corner, and a parabola passes nearer.
    turns = 2 * np.arcsin(
        (np.linalg.norm(np.diff(chords / lengths[:, None], axis=0), axis=1) / 2).clip(max=1)
    )
    rates = (poses[ends, :3, 2] - poses[begins, :3, 2]) / lengths[:, None]
    bends = AXIS_LENGTH * np.linalg.norm(np.diff(rates, axis=0), axis=1) / 3
    widest = np.minimum(left / (np.tan(turns / 4) + 1e-9), left_of_axis / (bends + 1e-9)).clip(0)
    speeds = np.where(seconds == lengths / feeds, feeds, lengths / seconds)
    # A controller changes its speed within a blend, so a rapid's blend must not reach into the cut.
    farthest = np.where(np.abs(np.diff(np.log(feeds))) > math.log(_LIKE_FEEDS), tolerance, np.inf)
    widest, steps = np.minimum(widest, farthest), lengths * moves.spacing
    blends = np.minimum(widest, -_larger_neighbour(-np.minimum(_BLEND_SHARE * lengths, steps)))
    blends *= ~follower.stops[ends[:-1]] & ~timed[:-1] & ~timed[1:]

    corners, arriving = follower.q[ends[:-1]], moves.last_steps[:-1] / steps[:-1, None]
    leaving, due = moves.first_steps[1:] / steps[1:, None], np.flatnonzero(blends >= _LEAST_BLEND)
    inwards, outwards = (blends[due, None] * each[due] for each in (arriving, leaving))
    tubes = np.abs(outwards - inwards) / 2 + 0.01 * np.abs(inwards) + 1e-9
    free = np.zeros(len(blends), bool)
    free[due] = are_lines_free(
        follower.constraints.cell, corners[due] - inwards, corners[due] + outwards, tubes
    )
    reaches = np.minimum(widest, np.sqrt(widest * -_larger_neighbour(-lengths)))
    return Moves(
        follower.rows[ends],
        moves.linear,
        seconds,
        timed,
        speeds,
        np.r_[blends * free, 0],
        np.r_[reaches * free, 0],
    )


def _larger_neighbour(values: Floats) -> Floats:
    """For each corner, the larger value of its two moves."""
    return np.maximum(values[:-1], values[1:])


def _as_controller(job: ToolJob, external: list[int]) -> Constraints:
    """The constraints of a projection that meets whole poses with the arm's six joints alone."""
    constraints = job.constraints
    units = np.where(np.isin(np.arange(job.robot.chain.size), external), 0.0, constraints.joints["unit"])
    task = constraints.task.with_goals(spin=1.0).with_joints(unit=units)._replace(safety_margin=0.0)
    return constraints._replace(task=task, singularity_margin=_MARGIN_SHARE * constraints.singularity_margin)
