"""What `solve_ik` is asked, less the targets and starts, as kernels take it."""

import math
from typing import Any, NamedTuple

import numpy as np

from poise.collision.batch import Cell
from poise.compute.kernel import record
from poise.compute.lanes import Span
from poise.compute.random import first_counter, strides
from poise.compute.trig import TURN
from poise.errors import PoiseError
from poise.ik.analytic.closed_form import ClosedForm
from poise.ik.analytic.detect import NO_FORM, axes_at_zero, closed_form
from poise.ik.reach import wrist_reach
from poise.model.checks import Floats, check_seed, floats, frozen, number, per_joint
from poise.model.robot import Robot

TOLERANCE = 1e-6
#: The error (rad) that a file's rounded angles, such as 1.5708, may leave where no joint can remove it.
ROUNDED_ANGLE = 1e-4
#: Damps the rotation of such an arm, so that the rotation takes up the whole error and the position none.
_YIELDING = 3e-8
#: How far (m) beyond contact or the margin an answer stays, where the target allows.
SAFETY_MARGIN = 1e-4

#: For each goal, whether it fixes the direction of the tool's z axis, and the spin about that.
GOALS = {"pose": (1.0, 1.0), "axis": (1.0, 0.0), "position": (0.0, 0.0)}

#: `turn` is 2 pi where a whole turn leaves the arm as it was, and else 0. `unit` is how far the joint goes to
#: move the arm about as much as a radian does. `mobility` is the inverse of the weight, to scale.
JOINT = record(
    lower=float,
    upper=float,
    turn=float,
    unit=float,
    weight=float,
    mobility=float,
    max_step=float,
    stride=float,
)
#: `tilt` and `spin` are as in GOALS. No tool point lies farther than `reach` from the `shoulder`, the origin
#: of the first joint that moves it. The joints `first` to `last`, less the last, move the tip or are coupled
#: to it.
#: More closely, the `wrist`, a point in the tool's frame, lies within `wrist_reach` of the `centre`.
GOAL = record(
    tilt=float,
    spin=float,
    reach=float,
    shoulder=(3,),
    first=int,
    last=int,
    wrist=(3,),
    centre=(3,),
    wrist_reach=float,
)
_MAX_RECENT = 64


class Task(NamedTuple):
    """A goal for each tip, with the joints and the tolerances that all of them share."""

    joints: Span
    goals: Span
    form: ClosedForm
    position_tolerance: float
    rotation_tolerance: float
    safety_margin: float
    #: The distance (m) that counts as much as a radian, in the residual.
    length: float
    #: The residual at which iteration stops.
    precision: float
    #: What is added to the damping of the rotation.
    rotation_damping: float
    #: The degree of redundancy: how many joints the goals leave over.
    spare: int
    #: Where the seed's random numbers begin.
    counter: float

    @property
    def spin(self) -> bool:
        """Whether the first goal fixes the spin about the tool's axis. Kernels read the table."""
        return bool(self.goals[0].spin)

    @property
    def reach(self) -> float:
        return float(self.goals[0].reach)

    def with_goals(self, **fields: Any) -> "Task":
        return self._replace(goals=_with_fields(self.goals, fields))

    def with_joints(self, **fields: Any) -> "Task":
        return self._replace(joints=_with_fields(self.joints, fields))


class Problem(NamedTuple):
    cell: Cell
    task: Task


def _with_fields(table: Any, fields: dict[str, Any]) -> Any:
    table = table.copy()
    for name, value in fields.items():
        table[name] = value
    return table


def default_task(robot: Robot) -> Task:
    """Call it through `robot.derived`. What a robot holds changes nothing here."""
    return robot.unloaded.derived(make_task)


def recent_task(robot: Robot, goal: Any, weights: Any, max_step: Any, *others: Any) -> Task:
    """`make_task`, which a control loop that repeats its options pays for once."""
    recent = robot.unloaded.derived(_recent_tasks)
    goal = tuple(goal) if isinstance(goal, list) else goal
    key = (goal, _hashable(weights, "weights"), _hashable(max_step, "max_step"), others)
    try:
        return recent[key]
    except (KeyError, TypeError):  # what can't be hashed is not valid, as make_task will say
        task = make_task(robot, goal, weights, max_step, *others)
    if len(recent) >= _MAX_RECENT:
        recent.clear()
    return recent.setdefault((*key[:3], tuple(np.asarray(other).item() for other in others)), task)


def _recent_tasks(robot: Robot) -> dict[Any, Task]:
    return {}


def _hashable(value: Any, name: str) -> Any:
    if value is None:
        return None
    array = floats(value, name)
    return array.shape, array.tobytes()


def make_task(
    robot: Robot,
    goal: Any = "pose",
    weights: Any = None,
    max_step: Any = None,
    position_tolerance: Any = None,
    rotation_tolerance: Any = None,
    seed: Any = 0,
) -> Task:
    """Check a caller's options, and pack them."""
    robot, kinds = robot.unloaded, _goal_kinds(goal, len(robot.tips))
    check_seed(seed)
    size, (joints, goals, length) = robot.chain.size, robot.derived(_measure)
    joints, (tilts, spins) = joints.copy(), np.array([GOALS[kind] for kind in kinds]).T
    if weights is not None:
        joints["weight"] = weights = per_joint(weights, size, "weights", zero=True, largest=1e100)
        if not weights.any():
            raise PoiseError("weights are all zero, so no posture would have less travel than another.")
        joints["mobility"] = weights.max() / np.maximum(weights, 1e-6 * weights.max())
    if max_step is not None:
        joints["max_step"] = per_joint(max_step, size, "max_step", zero=True)
    needed, movable = (3 + 2 * tilts + spins).astype(int), robot.lower < robot.upper
    spare = int(movable.sum() - needed.sum())
    own_spare = [movable[_variables(robot, tip)].sum() - count for tip, count in enumerate(needed)]
    lacks_joint = _lacks_joint(robot, kinds[0], min(spare, *own_spare))
    position, rotation = _tolerances(robot, lacks_joint, position_tolerance, rotation_tolerance)
    yields = rotation_tolerance is None and position <= TOLERANCE < rotation
    return Task(
        joints,
        _with_fields(goals, {"tilt": tilts, "spin": spins}),
        robot.derived(_FORMS[kinds[0]]) if len(kinds) == 1 and kinds[0] in _FORMS else NO_FORM,
        position,
        rotation,
        SAFETY_MARGIN,
        length,
        precision=min(1e-10, position / length / 2, rotation / 2) ** 2,
        rotation_damping=_YIELDING if yields else 0.0,
        spare=spare,
        counter=first_counter(int(seed)),
    )


def _goal_kinds(goal: Any, tips: int) -> list[str]:
    kinds = list(goal) if isinstance(goal, list | tuple) else [goal] * tips
    if not all(isinstance(kind, str) and kind in GOALS for kind in kinds):
        raise PoiseError(f'goal must be "pose", "axis" or "position", not {goal!r}.')
    if len(kinds) != tips:
        raise PoiseError(f"goal has {len(kinds)} kinds; give one, or one for each of {tips} tips.")
    return kinds


def _lacks_joint(robot: Robot, goal: str, spare: int) -> bool:
    """Five joints are too few for an axis where it is vertical: the first then turns about the axis."""
    return spare < 0 or (spare == 0 and goal == "axis" and robot.derived(_rounding)[0] > 0)


def _tolerances(robot: Robot, lacks_joint: bool, position: Any, rotation: Any) -> tuple[float, float]:
    """The caller's tolerances, or the defaults, which allow for rounding where the arm lacks a joint."""
    rounding, planar = robot.derived(_rounding) if lacks_joint else (0.0, False)
    if position is None:
        position = max(TOLERANCE, planar * rounding * robot.derived(_measure)[1][0].reach)
    position = number(position, "position_tolerance")
    if rotation is None:
        # On an exact arm, a loosened position is meant to take up the whole error.
        rotation = ROUNDED_ANGLE if lacks_joint and (rounding or position <= TOLERANCE) else TOLERANCE
    return position, number(rotation, "rotation_tolerance")


def _rounding(robot: Robot) -> tuple[float, bool]:
    """How far (rad) rounded right angles tilt the arm's axes in all, and whether it moves in one plane."""
    axes, home = axes_at_zero(robot, 1.0)
    directions = np.array([axis.direction for axis in axes])
    tilts = np.abs(np.vstack([directions, home[:3, 2]]))
    parallel = np.abs(np.cross(directions, directions[0])).max() <= ROUNDED_ANGLE
    return float(tilts[(tilts > 1e-12) & (tilts <= ROUNDED_ANGLE)].sum()), parallel and not any(
        robot.prismatic
    )


def _pose_form(robot: Robot) -> ClosedForm:
    return _form(robot, free_spin=False)


def _axis_form(robot: Robot) -> ClosedForm:
    return _form(robot, free_spin=True)


def _form(robot: Robot, free_spin: bool) -> ClosedForm:
    """A closed form lists angles up to whole turns, so it needs every joint's turns to be alike."""
    joints, _, length = robot.derived(_measure)
    form = (
        closed_form(robot, length, free_spin) if ((joints["turn"] > 0) | robot.prismatic).all() else NO_FORM
    )
    # Samples of the self-motion would pass by the one value that another locked joint allows.
    locked = set(np.flatnonzero(robot.lower == robot.upper).tolist())
    return NO_FORM if len(form.axes) > 6 and locked - {form.axes[6].variable} else form


_FORMS = {"pose": _pose_form, "axis": _axis_form}


def _variables(robot: Robot, tip: int) -> Any:
    return np.unique(_stages_to(robot, tip)["variable"])


def _stages_to(robot: Robot, tip: int) -> Any:
    chain = robot.chain
    return chain.stages[np.array(chain.path_to(chain.tips[tip].frame), int) - 1]


def _measure(robot: Robot) -> tuple[Any, Any, float]:
    """A robot's tables of joints and of goals, and its typical length."""
    goals, length = np.zeros(len(robot.tips), GOAL), 0.0
    for tip, goal in enumerate(goals):
        if not len(stages := _stages_to(robot, tip)):  # a tool that stands still, such as a fixed spindle
            goal.shoulder, goal.wrist_reach = robot.chain.tips[tip].tool[3], math.inf
            continue
        rigid = float(np.linalg.norm([*stages["origin"][1:, 3], robot.chain.tips[tip].tool[3]], axis=1).sum())
        slides = stages[stages["prismatic"] == 1]
        ends = np.stack([robot.lower, robot.upper])[:, slides["variable"]].clip(-1e9, 1e9)
        strokes: Floats = np.abs(ends * slides["ratio"] + slides["offset"]).max(axis=0)
        swing = min(
            0.5 * float(np.ptp(ends, axis=0).max(initial=0.0)), 1.0
        )  # a gantry is larger than its wrist
        length = max(length, max(0.25 * max(rigid, swing), 1e-3) if rigid > 0 else 1.0)
        goal.reach, goal.shoulder = rigid + strokes.sum(), stages[0].origin[3]
        goal.centre, goal.wrist, goal.wrist_reach = wrist_reach(stages, robot.chain.tips[tip].tool)
        goal.first, goal.last = stages["variable"].min(), stages["variable"].max() + 1
        for earlier in goals[:tip][::-1]:
            if goal.first < earlier.last:
                goal.first, goal.last = min(goal.first, earlier.first), max(goal.last, earlier.last)

    joints = np.zeros(robot.chain.size, JOINT)
    joints["lower"], joints["upper"], joints["stride"] = robot.lower, robot.upper, strides(len(joints))
    joints["unit"] = np.where(robot.prismatic, 2 * length, 1.0)
    joints["weight"], joints["mobility"], joints["max_step"] = 1.0, 1.0, math.inf
    joints["turn"] = np.where(robot.prismatic, 0.0, TURN)
    # A whole turn leaves a geared follower elsewhere. Off the chains, that matters only if the range has two.
    moved = robot.chain.stages
    geared = (moved["prismatic"] == 1) | (moved["ratio"] % 1 != 0)
    on_chain = np.arange(len(moved)) < robot.chain.tips["frame"].max()
    joints["turn"][
        moved["variable"][geared & (on_chain | (robot.upper - robot.lower > TURN)[moved["variable"]])]
    ] = 0.0
    return frozen(joints), frozen(goals), length
