"""What a servo's kernel is given, and what it keeps from tick to tick."""

from typing import NamedTuple

import numpy as np

from poise.collision.batch import Cell
from poise.collision.distance import Obstacles
from poise.compute.kernel import record
from poise.compute.lanes import Span, shared
from poise.ik.tasks import Task
from poise.model.chain import MAX_STAGES
from poise.model.checks import Floats
from poise.planning.timing.limits import MotionLimits

#: What a tick reports, in rising order of concern.
STATUSES = "tracking", "moving", "no target", "out of reach", "blocked", "backing away", "in collision"
TRACKING, MOVING, NO_TARGET, OUT_OF_REACH, BLOCKED, BACKING_AWAY, IN_COLLISION = range(len(STATUSES))

MAX_CONTACTS = 16
#: Changes of the target or of the scene that are farther apart (s) are jumps, and no motion.
SLOWEST_RATE = 0.15
#: The arm plans to brake with about this share of its acceleration, and keeps the rest for steering.
BRAKING = 0.7

#: A `point` in the frame `first` was at the `anchor` in the frame `second` when their bodies had the `gap`
#: along the `normal`, which is in that frame too. They belong to a `part` of the arm's model.
CONTACT = record(
    first=int, second=int, part=int, point=(3,), anchor=(3,), normal=(3,), gap=float, expires=float
)
#: A tip's last target, its twist between the last two, and the estimate of its twist, all in the base frame.
TARGET = record(pose=(4, 3), last_twist=(2, 3), twist=(2, 3))
#: `age` is the time since the target changed, and `period` that between its last two changes. `horizon` is
#: the time in which the arm means to close its error, and `longest_stop` bounds its braking time. A detour
#: is under way if `detour` is set, and the next is not sought before `next_search`. `scene_age` is the time
#: since the scene before this tick's was new. For the time `stalled`, the error has not got under
#: `least_error`.
#: In a collision, `escapes` is set once the detour's end is a way out, for the joints to take at
#: `escape_speed`.
PROGRESS = record(
    time=float,
    status=int,
    contacts=int,
    age=float,
    period=float,
    horizon=float,
    longest_stop=float,
    detour=int,
    next_search=float,
    scene_changed=int,
    scene_age=float,
    least_error=float,
    stalled=float,
    escapes=int,
    escape_speed=float,
    escape_tries=int,
)


class ServoModel(NamedTuple):
    cell: Cell
    task: Task
    #: What a detour must reach: the goals or, if the arm has too few joints for them, the positions.
    detour_task: Task
    limits: MotionLimits
    dt: float
    #: The time constant (s) with which a small error dies down.
    response: float
    #: The distance (m) that counts as much as a radian of the tool.
    rotation_weight: float
    #: Room for a copy of the obstacles' table of allowed pairs.
    allowed: Span
    #: The obstacles before the scene last changed.
    earlier: Obstacles


class ServoState(NamedTuple):
    q: Span
    velocity: Span
    #: The last posture in which the arm was on target, and the end of a detour.
    tracked: Span
    detour_end: Span
    targets: Span
    contacts: Span
    #: For each cluster of the arm, the speed (m/s) at which its nearest obstacle comes on.
    oncoming: Span
    #: One row.
    progress: Span

    @classmethod
    def at_rest(cls, q: Floats, tips: int) -> "ServoState":
        progress = np.zeros(1, PROGRESS)
        progress["age"] = progress["least_error"] = progress["scene_age"] = progress["longest_stop"] = np.inf
        tables = np.zeros(tips, TARGET), np.zeros(MAX_CONTACTS, CONTACT), np.zeros(MAX_STAGES + 1), progress
        return cls(q.copy(), np.zeros_like(q), q.copy(), q.copy(), *tables)


@shared
def longest_share(values: Span, limits: Span) -> float:
    """The largest of some joint values over its limit: for speeds over accelerations, the time to stop."""
    largest = 0.0
    for j in range(len(values)):
        largest = max(largest, abs(values[j]) / limits[j])
    return largest


@shared
def is_scene_moving(state: ServoState) -> bool:
    return state.progress[0].scene_age < SLOWEST_RATE


@shared
def look_ahead(model: ServoModel, velocity: Span) -> float:
    """The time for which the arm could keep a velocity in the distance that it plans to brake in."""
    return model.response + longest_share(velocity, model.limits.max_acceleration) / (2.0 * BRAKING)
