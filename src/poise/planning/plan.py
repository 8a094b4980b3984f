"""`Plan`, the joint trajectory that the planners return."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from poise.errors import PoiseError
from poise.model.checks import Floats, floats, refuse_values
from poise.model.load import Load
from poise.planning.timing.trajectory import State, Trajectory, straight_between


class AddedMove(NamedTuple):
    """A move off the toolpath, which the planner added.

    Attributes:
        kind: "start", from the given start; "lead-in", from outside the stock where no start is given;
            "rapid", in place of one of the path's, to change the posture or to avoid a collision;
            "tool change"; or "end", to the given end.
        point: The toolpath's point that it leads to; for the end, the last one.
        first_row, last_row: The plan's rows in which it begins and ends.
        retraction, approach: How far (m) it goes along the tool's axis at its beginning and at its end.
        change_row: The row in which the tool is changed, or -1.
    """

    kind: str
    point: int
    first_row: int
    last_row: int
    retraction: float
    approach: float
    change_row: int = -1


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """A smooth joint trajectory from rest to rest. `sample` gives it at any times, and the rows are samples
    of it.

    Where `ok` is true, the limits on position, speed, acceleration and jerk, and freedom from collision, hold
    at every instant. The straight lines between the rows are within the joint limits and free too. Where `ok`
    is false there are no rows, and `reason` names the cause.

    Attributes:
        joint_names, prismatic: The robot's joint names, and whether each joint is prismatic.
        q: (m, n) joints.
        time: (m,) seconds from the first row; strictly increasing.
        stiffness: (m,) N/m at the tool point; NaN where the robot has no joint stiffness.
        path_index: (m,) the toolpath point of each row, or -1 for an added row and for every row of a move.
        cutting: (m,) whether the row counts towards the worst and mean stiffness: not on a rapid.
        feed_share: (m,) the share of its programmed feed that the tool has on its way to each row.
        blend: The radius (m) within which a controller may round the corners.
        max_velocity, max_acceleration, max_jerk: The limits that the timing used.
        assumed: The names of those limits, and "feed", for which a default was used.
        path, placement: The toolpath and the workpiece's pose; None for a move.
        carrier: The link in whose frame that pose is given, or None for the base.
        notes: What the planner has to report, such as that it left the usual branch.
        tips: (m, 3) the tool point in the base frame, which bounds the blends.
        halts: (m,) whether the robot has to stop at the row, as at the ends of a free move.
            Without `tips` and `halts`, a program stops at every row.
        failed_at: The toolpath point at which a plan failed, or -1.
        goal_index: Which of a move's goals it ends in: 0 where there is one, and -1 for a toolpath or a
            failure.
        added_moves: The moves that the planner added to a toolpath, in order.
        trajectory: What `sample` evaluates. A plan from a file of version 1 has none, and goes straight from
            row to row.
    """

    ok: bool
    reason: str
    joint_names: tuple[str, ...]
    prismatic: tuple[bool, ...]
    q: Floats
    time: Floats
    stiffness: Floats
    path_index: Any
    cutting: Any
    feed_share: Floats
    objective: str = "travel"
    blend: float = 0.0
    max_velocity: Floats | None = None
    max_acceleration: Floats | None = None
    assumed: tuple[str, ...] = ()
    path: Any = None
    placement: Floats | None = None
    tips: Floats | None = None
    halts: Any = None
    failed_at: int = -1
    added_moves: tuple[AddedMove, ...] = ()
    max_jerk: Floats | None = None
    trajectory: Trajectory | None = None
    carrier: str | None = None
    notes: tuple[str, ...] = ()
    goal_index: int = -1
    #: What robot programs are made from: the `Stretch`es of a new plan, or the `Program` that a file holds.
    stretches: tuple[Any, ...] = field(default=(), compare=False)
    program: Any = field(default=None, compare=False)
    #: The tool's mass, if the plan compensates it.
    load: Load | None = None
    #: The `SpinMap` of each tool's search, for reports. It is not saved.
    survey: Any = field(default=None, compare=False)

    @classmethod
    def failure(cls, robot: Any, reason: str, **fields: Any) -> "Plan":
        q, none = np.empty((0, len(robot.joint_names))), np.empty(0)
        rows = q, none, none, none.astype(np.int64), none.astype(bool), none
        return cls(False, reason, robot.joint_names, robot.prismatic, *rows, **fields)

    @property
    def duration(self) -> float:
        """Seconds; NaN for a failed plan."""
        return float(self.time[-1]) if self.ok else np.nan

    def sample(self, times: ArrayLike) -> State:
        """The joints, with their velocity and acceleration, at any times (s).

        Outside the plan it holds its ends.
        """
        if not self.ok:
            raise PoiseError(f"A failed plan has no motion. It failed because: {self.reason}")
        if np.isnan(given := floats(times, "times")).any():
            refuse_values(given, "times", np.inf)
        return State(*(self.trajectory or straight_between(self.time, self.q)).states(given))

    def __add__(self, other: "Plan") -> "Plan":
        """This plan and then another, which begins in the posture in which this one ends."""
        from poise.planning.sequence import one_after_another  # which needs this module

        return one_after_another(self, other) if isinstance(other, Plan) else NotImplemented

    def __radd__(self, other: Any) -> "Plan":
        """Lets `sum` join plans, which begins with 0."""
        return self if type(other) is int and other == 0 else NotImplemented

    @property
    def worst_stiffness(self) -> float:
        """The least stiffness (N/m) of the cutting rows."""
        return float(self.stiffness[self.cutting].min()) if self.cutting.any() else np.nan

    @property
    def mean_stiffness(self) -> float:
        """The mean stiffness (N/m) of the cutting rows; on a toolpath, of those that are its own points."""
        counted = self.cutting if self.path is None else self.cutting & (self.path_index >= 0)
        return float(self.stiffness[counted].mean()) if counted.any() else np.nan

    @property
    def travel(self) -> float:
        """The length of the trajectory in joint space."""
        return float(np.linalg.norm(np.diff(self.q, axis=0), axis=1).sum()) if self.ok else np.nan

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return (
            f"<Plan: {len(self.q)} rows in {self.time[-1]:.4g} s>"
            if self.ok
            else f"<Plan failed: {self.reason}>"
        )
