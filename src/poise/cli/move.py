"""`poise move`."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from cyclopts import Parameter

from poise.cli.assumptions import assumed_joints, assumed_limit, show_assumptions
from poise.cli.options import (
    DEFAULT_ROBOT,
    DEFAULT_STYLE,
    OUTPUT,
    ROBOT,
    SEARCH,
    TARGET,
    Numbers,
    OutputStyle,
    RobotOptions,
    RobotSource,
    angles,
    exact_count,
    for_each_tip,
    posture,
    refuse_degrees,
    refuse_overwrite,
)
from poise.cli.output import as_json, fixed, say, show, show_table, with_flags
from poise.cli.pages import Html, save_page
from poise.collision.point_cloud import PointCloud
from poise.errors import PoiseError
from poise.formats.plans.plan_json import plain
from poise.formats.plans.save import Output, unfinished
from poise.formats.programs.options import ProgramOptions
from poise.formats.scenes.load import load_scene
from poise.formats.targets import read_targets
from poise.formats.units import Units
from poise.model.checks import Floats, finite, per_joint
from poise.model.load import Load
from poise.model.poses import pose
from poise.model.robot import Robot, one_tip
from poise.model.scene import Scene
from poise.model.units import FULL_TURN
from poise.planning.moves.corridor import POINTS
from poise.planning.moves.move import default_index, plan_move
from poise.planning.plan import Plan

_ROWS_SHOWN = 9


@Parameter(name="*", group=TARGET)
@dataclass(frozen=True, kw_only=True)
class EndpointOptions:
    start: Numbers = None
    "The joints to start from."
    start_pose: Numbers = None
    "In their place, the tool's X Y Z ROLL PITCH YAW."
    goal: Numbers = None
    "The joints to end at."
    goal_pose: Numbers = None
    "In their place, the tool's X Y Z ROLL PITCH YAW."
    goals: Path | None = None
    "In their place, a CSV file of poses, any of which will do."
    via: Numbers = None
    "Joints to pass through on the way. Repeat it for more postures."

    def vias(self, robot: Robot, units: Units) -> list[Floats]:
        size, values = len(robot.joint_names), self.via or []
        return [posture(values[at : at + size], "--via", robot, units) for at in range(0, len(values), size)]

    def read_goal(self, robot: Robot, units: Units) -> Floats:
        if self.goals is None:
            return self.read("goal", robot, units)
        if self.goal or self.goal_pose:
            raise PoiseError("Give only one of --goal, --goal-pose and --goals.")
        return read_targets(self.goals, one_tip(robot, "--goals"), units, "pose").poses

    def read(self, name: str, robot: Robot, units: Units) -> Floats:
        joints, place, flag = getattr(self, name), getattr(self, f"{name}_pose"), f"--{name}-pose"
        if (joints is None) == (place is None):
            raise PoiseError(f"Give either --{name} with joints, or {flag} X Y Z ROLL PITCH YAW.")
        if place is None:
            return posture(joints, f"--{name}", robot, units)
        values = for_each_tip(place, flag, robot, 6)
        return pose(values[..., :3] * units.metres, angles(values[..., 3:], flag, units))


@Parameter(name="*", group=TARGET)
@dataclass(frozen=True, kw_only=True)
class PathOptions:
    linear: Annotated[bool, Parameter(negative="")] = False
    "Move the tool along a straight line."
    approach: Numbers = None
    "End with a straight line: its length along the tool's z axis, or X Y Z in the tool's frame."
    speed: float | None = None
    "The tool's greatest speed on straight lines, per second."
    upright: float | None = None
    "The angle within which whatever is vertical at the start stays so."

    def read(self, units: Units) -> dict[str, Any]:
        """The arguments of `plan_move`."""
        sizes = {"approach": units.metres, "speed": units.metres, "upright": units.radians}
        stated = {
            name: np.squeeze(getattr(self, name)) * size
            for name, size in sizes.items()
            if getattr(self, name) is not None
        }
        return {"linear": self.linear, **stated}


@Parameter(name="*", group=ROBOT)
@dataclass(frozen=True, kw_only=True)
class LimitOptions:
    max_velocity: Numbers = None
    "The joints' velocity limit, per second: one number, or one for each."
    max_acceleration: Numbers = None
    "The same for acceleration, per second squared."
    max_jerk: Numbers = None
    "The same for jerk, per second cubed."
    joint_stiffness: Numbers = None
    "The same for stiffness, always in N m/rad, or N/m for a prismatic joint."

    def applied_to(self, robot: Robot, units: Units) -> Robot:
        stated: dict[str, Any] = {}
        for name, values in dataclasses.asdict(self).items():
            if values is not None:
                sizes = 1.0 if name == "joint_stiffness" else units.joint_sizes(robot.prismatic)
                stated[name] = _for_each_joint(values, _flag(name), robot) * sizes
        return dataclasses.replace(robot, **stated) if stated else robot


@Parameter(name="*", group=SEARCH)
@dataclass(frozen=True, kw_only=True)
class ObjectiveOptions:
    objective: Literal["travel", "worst", "mean"] = "travel"
    "The shortest move, or the one whose worst or mean stiffness is greatest."
    method: Literal["auto", "multi-abc", "abc", "bat"] = "auto"
    "The published colony or one of its baselines seeks the stiffest move, in place of the default method."
    index: Literal["compliance", "block"] | None = None
    "The measure of stiffness: compliance, or with a published method block."
    force: Numbers = None
    "The load's direction X Y Z in the base frame. Without it, the softest direction counts."
    corridor: Numbers = None
    "How far the joints may leave the shortest move: one number, or one for each."
    points: int = POINTS
    "How many points between the ends shape a stiff move."

    def read(self, robot: Robot, units: Units) -> dict[str, Any]:
        """The arguments of `plan_move`."""
        given = dataclasses.asdict(self)
        if self != ObjectiveOptions() and robot.joint_stiffness is None:
            raise PoiseError(f"Robot {robot.name!r} has no joint stiffness. Give it with --joint-stiffness.")
        if self.force is not None:
            given["force"] = exact_count(self.force, "--force", 3)
        if self.corridor is not None:
            width = _for_each_joint(self.corridor, "--corridor", robot, zero=True)
            refuse_degrees(width[(width > FULL_TURN) & ~np.array(robot.prismatic)], "--corridor", units)
            given["corridor"] = width * units.joint_sizes(robot.prismatic)
        return given


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class SaveOptions:
    output: Annotated[Path | None, Parameter(alias="-o")] = None
    "Write the plan as .csv, .json, .yaml (ROS), .script (UR), .src (KUKA), .mod (ABB) or .ls (FANUC)."
    sign: Numbers = None
    "1 or -1 for each joint. The file holds sign * joint + offset, as the controller counts."
    offset: Numbers = None
    "What the controller reads for each joint at the model's zero."
    external: list[str] | None = None
    "The joints that are a program's external axes, in order; by default the sliding ones."
    cycle: float | None = None
    "Sample a .csv, .json or .yaml file at this cycle of the controller, in seconds."
    load: Numbers = None
    "For a program: the mass on the flange (kg), and x, y and z of its centre in the tip link's frame."
    payload: int | None = None
    "In place of --load: the number of the controller's own load, which LS needs."
    coupled: Annotated[bool, Parameter(negative="")] = False
    "Write axis 3 as an ABB with a parallel bar counts it."

    def checked(self, robot: Robot, units: Units, *sources: str | Path | None) -> Output | None:
        """The file to write, known to be one that can be written."""
        if self.output is None:
            if self != SaveOptions():
                raise PoiseError(
                    "--sign, --offset, --cycle and the like apply to a saved file. Add --output."
                )
            return None
        offset = None if self.offset is None else posture(self.offset, "--offset", robot, units)
        sign = None if self.sign is None else exact_count(self.sign, "--sign", len(robot.joint_names))
        load, frames = None, None if self.payload is None else {"load": self.payload}
        if self.load is not None:
            mass, *centre = exact_count(self.load, "--load", 4)
            load = Load(mass=mass, centre=np.multiply(centre, units.metres))
        options = ProgramOptions(self.external, load=load, frames=frames, coupled=self.coupled)
        output = Output(self.output, sign, offset, self.cycle, options)
        output.check(robot, None)
        refuse_overwrite(self.output, *sources)
        return output


_NO_ENDS, _ANY_PATH, _OWN_LIMITS, _SHORTEST, _UNSAVED = (
    EndpointOptions(),
    PathOptions(),
    LimitOptions(),
    ObjectiveOptions(),
    SaveOptions(),
)


def move(
    robot: RobotSource,
    *,
    ends: EndpointOptions = _NO_ENDS,
    path: PathOptions = _ANY_PATH,
    scene: Annotated[Path | None, Parameter(group=SEARCH)] = None,
    self_filter: Annotated[float | None, Parameter(group=SEARCH)] = None,
    aim: ObjectiveOptions = _SHORTEST,
    seed: Annotated[int, Parameter(group=SEARCH)] = 0,
    effort: Annotated[float, Parameter(group=SEARCH)] = 1,
    options: RobotOptions = DEFAULT_ROBOT,
    limits: LimitOptions = _OWN_LIMITS,
    style: OutputStyle = DEFAULT_STYLE,
    saving: SaveOptions = _UNSAVED,
    html: Html = None,
) -> int:
    """Plan a timed, collision-free move between two postures or poses.

    Args:
        scene: A YAML file of obstacles.
        self_filter: Drop the points of its clouds that lie within this distance of the robot at --start.
        seed: The same seed gives the same plan.
        effort: 0 takes the first route that is found. More spends longer on finding a quicker one.
    """
    units = style.units
    arm = limits.applied_to(options.load(robot, units), units)
    if html:
        one_tip(arm, "--html")
    start, goal = ends.read("start", arm, units), ends.read_goal(arm, units)
    folders = options.package_dirs or ()
    obstacles = None if scene is None else load_scene(scene, robot=arm, package_dirs=folders)
    if self_filter is not None:
        obstacles = _without_robot(obstacles, arm, start, self_filter * units.metres)
    output, wanted = saving.checked(arm, units, robot, scene, ends.goals), aim.read(arm, units)
    planned = functools.partial(
        plan_move,
        arm,
        start,
        goal,
        via=ends.vias(arm, units),
        scene=obstacles,
        seed=seed,
        effort=effort,
        **path.read(units),
    )
    plan, shortest = planned(**wanted), None
    index = aim.index or default_index(arm, aim.method)
    if plan.ok and plan.objective != "travel":
        shortest = planned(index=index, force=wanted["force"])
    if plan.ok and output is not None:
        written = output.save(plan)
        say(f"Wrote {', '.join(map(str, written))}. {unfinished(written)}".rstrip())
    if style.json:
        _print_json(arm, plan, shortest, index, units)
    else:
        _print_summary(arm, plan, units)
        if plan.ok and ends.goals:
            show(f"It ends in goal {plan.goal_index}, counted from 0.")
        show_assumptions(arm, units)
        _print_gain(plan, shortest, index)
    goal = goal[max(plan.goal_index, 0)] if ends.goals else goal
    save_page(html, "plan", arm, plan, scene=obstacles, least_travel=shortest, start=start, goal=goal)
    return 0 if plan.ok else 1


def _without_robot(scene: Scene | None, robot: Robot, start: Floats, padding: float) -> Scene:
    if scene is None or start.ndim > 1:
        raise PoiseError("--self-filter needs a --scene, and the joints in which it was scanned as --start.")
    shapes = [
        shape.without(robot, start, padding) if isinstance(shape, PointCloud) else shape
        for shape in scene.obstacles
    ]
    return dataclasses.replace(scene, obstacles=shapes)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _for_each_joint(values: list[float], flag: str, robot: Robot, *, zero: bool = False) -> Floats:
    return per_joint(finite(values, flag, 1e100).squeeze(), len(robot.joint_names), flag, zero=zero)


def _print_json(robot: Robot, plan: Plan, shortest: Plan | None, index: str, units: Units) -> None:
    sizes = units.joint_sizes(plan.prismatic)
    head = {"units": units._asdict(), "ok": plan.ok, "reason": plan.reason, "joint_names": plan.joint_names}
    rows = {"time": plain(plan.time), "q": plain(plan.q / sizes), "stiffness": plain(plan.stiffness)}
    if plan.ok:
        _, velocity, acceleration = plan.sample(plan.time)
        rows |= {"velocity": plain(velocity / sizes), "acceleration": plain(acceleration / sizes)}
    aim = {
        "objective": plan.objective,
        "index": index,
        **_stiffness_summary(plan),
        "shortest": shortest and _stiffness_summary(shortest),
    }
    print(
        as_json(
            {
                **head,
                "goal_index": plan.goal_index,
                "notes": plan.notes,
                "assumed": plan.assumed,
                **assumed_joints(robot, units),
                **aim,
                **rows,
            }
        )
    )


def _stiffness_summary(plan: Plan) -> dict[str, Any]:
    return {"worst_stiffness": plain(plan.worst_stiffness), "mean_stiffness": plain(plan.mean_stiffness)}


def _print_summary(robot: Robot, plan: Plan, units: Units) -> None:
    if not plan.ok:
        show(f"No move: {with_flags(plan.reason)}.")
        return
    names, sizes, last = units.of_joints(plan.prismatic), units.joint_sizes(plan.prismatic), len(plan.q) - 1
    shown = sorted({last * part // (_ROWS_SHOWN - 1) for part in range(_ROWS_SHOWN)})
    header = ["time (s)", *(f"{name} ({unit})" for name, unit in zip(plan.joint_names, names, strict=True))]
    rows = [[fixed(plan.time[row], 3), *(fixed(value, 4) for value in plan.q[row] / sizes)] for row in shown]
    show_table(header, rows, numeric=range(len(header)))
    show(f"\nA free move of {plan.time[-1]:.3g} s. Above are {len(shown)} of {last + 1} rows; -o saves all.")
    for note in plan.notes:
        show(note)
    for name in plan.assumed:
        values, joints = assumed_limit(robot, name, units)
        show(f"No limit is stated for {joints}, so {values} was assumed. Set it with {_flag(name)}.")


def _print_gain(plan: Plan, shortest: Plan | None, index: str) -> None:
    if shortest is None:
        return
    show()
    rows = [
        [
            name,
            fixed(one.worst_stiffness / 1000, 1),
            fixed(one.mean_stiffness / 1000, 1),
            fixed(one.time[-1], 2),
        ]
        for name, one in (("this move", plan), ("the shortest", shortest))
    ]
    show_table([f"{index} index", "worst (N/mm)", "mean (N/mm)", "time (s)"], rows, numeric=range(1, 4))
