"""A robot: a kinematic tree chosen from a description, with its tools, limits and held objects."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from poise.compute.cuda import CPU, wants_cuda
from poise.errors import PoiseError, suggest
from poise.model.batches import map_joints, map_joints_on_device
from poise.model.chain import MAX_TIPS, Chain, HeldLink, Mount, fold, held_at
from poise.model.checks import Floats, frozen, one_posture, per_joint
from poise.model.default_tip import choose_tip
from poise.model.description import Description, Joint
from poise.model.dh import describe_dh, refuse_degrees
from poise.model.held import HeldObject, Tool, check_objects
from poise.model.immutable import Immutable
from poise.model.joint_values import held_values, narrowed, off_chain_values, split_by_name
from poise.model.kinematics import frame_scratch_size, jacobians_kernel, pose_body, poses_kernel
from poise.model.poses import one_pose
from poise.model.shapes import Shape, shape_list

_GRAIN = 20_000
#: The figures that a robot may have for each joint, and what a description's joints call them.
FIGURES = {
    "joint_stiffness": "stiffness",
    "max_velocity": "velocity",
    "max_acceleration": "acceleration",
    "max_jerk": "jerk",
}


@dataclass(frozen=True, eq=False, repr=False)
class Robot(Immutable):
    """An arm, or a tree of joints with several tips. Make one with `poise.load_robot` or `Robot.from_dh`.

    Attributes:
        joint_names: The variables, from the base to each tip in turn. Mimic and fixed joints are not among
            them.
        lower, upper: Their limits (rad or m); infinite for a continuous joint.
        base, tip: The links at the ends of the first chain. Poses are in the base's frame.
        tool: The first tool's pose in its tip's frame.
        objects: What the robot carries; see `with_object`.
        joint_values: The joints off the chains that are set; see `with_joint_values`.
        limits: The ranges that `with_limits` has narrowed.
        collision: Whether collisions are checked.
        joint_stiffness, max_velocity, max_acceleration, max_jerk: One value a joint, or None if some joint
            has none.
    """

    description: Description
    _: KW_ONLY
    base: Any = None
    tip: Any = None
    tool: Any = None
    tool_shapes: tuple[Shape, ...] = ()
    cutter: tuple[Shape, ...] = ()
    tool_touching: tuple[str, ...] = ()
    #: The tools of the tips after the first. None if `tip` was one name: then poses have no axis of tips.
    other_tools: tuple[Tool, ...] | None = None
    objects: tuple[HeldObject, ...] = ()
    joint_values: Mapping[str, float] = field(default_factory=dict)
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    collision: bool = True
    joint_stiffness: Any = None
    max_velocity: Any = None
    max_acceleration: Any = None
    max_jerk: Any = None
    #: For a robot that is seen from another of its links: the variables that it keeps, in their order.
    joint_order: tuple[str, ...] = ()

    joint_names: tuple[str, ...] = field(init=False)
    lower: Floats = field(init=False)
    upper: Floats = field(init=False)
    #: For each variable, whether it is a length and not an angle.
    prismatic: tuple[bool, ...] = field(init=False)
    #: The variables as the description has them, with their whole ranges.
    variables: tuple[Joint, ...] = field(init=False)
    chain: Chain = field(init=False)
    #: The shape of the tools' poses in one posture: (4, 4), or (k, 4, 4).
    pose_shape: tuple[int, ...] = field(init=False)
    _jacobian_shape: tuple[int, ...] = field(init=False)
    mounts: dict[str, Mount] = field(init=False)
    held_links: dict[str, HeldLink] = field(init=False)
    #: The robot without `objects` and `joint_values`, or None if this is it. Its tables are made only once.
    _unloaded: "Robot | None" = field(init=False)

    def __post_init__(self) -> None:
        tree = self.description
        base = (tree.base or tree.root) if self.base is None else tree.require_link(self.base, "base")
        self._settle(base=base, tool=one_pose(self.tool, "tool"), collision=bool(self.collision))
        self._settle_tips()
        check_objects(self.objects, tree)
        for link in (link for tool in self.tools for link in tool.touching):
            tree.require_link(link, "touching")
        self._settle(joint_values=held_values(tree, self.joint_values))
        tools = [(tool.link, tool.pose) for tool in self.tools]
        folded = fold(tree, base, tools, self.joint_values, self.joint_order)
        tips = () if self.other_tools is None else (len(self.tips),)
        self._settle(
            **folded._asdict(), pose_shape=(*tips, 4, 4), _jacobian_shape=(*tips, 6, folded.chain.size)
        )
        self._settle_joints()
        is_loaded = self.objects or self.joint_values
        self._settle(_unloaded=dataclasses.replace(self, objects=(), joint_values={}) if is_loaded else None)

    def _settle_tips(self) -> None:
        tree, given = self.description, self.tip
        if isinstance(given, list | tuple):
            if not 1 <= len(given) <= MAX_TIPS or len(set(map(str, given))) < len(given):
                raise PoiseError(f"tip must list 1 to {MAX_TIPS} different links, not {given!r:.80}.")
            given, *others = given
            self._settle(other_tools=tuple(Tool(link, one_pose(None, "tool")) for link in others))
        self._settle(tip=(tree.tip or choose_tip(tree, self.base)) if given is None else given)
        for tip in self.tips:
            tree.require_link(tip, "tip")

    def _settle_joints(self) -> None:
        joints = {joint.name: joint for joint in self.variables}
        self._settle(limits=narrowed(joints, self.limits))
        lower, upper = np.array(
            [self.limits.get(j.name, (j.lower, j.upper)) for j in self.variables], float
        ).T
        self._settle(
            joint_names=tuple(joints),
            lower=frozen(lower),
            upper=frozen(upper),
            prismatic=tuple(joint.kind == "prismatic" for joint in self.variables),
        )
        for name in FIGURES:
            if getattr(self, name) is not None or not np.isnan(self.known(name)).any():
                self._settle(**{name: per_joint(self.known(name), len(joints), name, largest=1e300)})

    @classmethod
    def from_dh(
        cls,
        a: ArrayLike,
        alpha: ArrayLike,
        d: ArrayLike,
        offset: ArrayLike | None = None,
        convention: str | None = None,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        tool: ArrayLike | None = None,
        joint_stiffness: ArrayLike | None = None,
        *,
        prismatic: Sequence[bool] | None = None,
        radius: ArrayLike | None = None,
    ) -> "Robot":
        """An arm from a Denavit-Hartenberg table, in metres and radians.

        Args:
            a, alpha, d: One value a joint.
            offset: The angle theta at which each joint reads zero.
            convention: "standard", or "modified" (Craig's), whose row i holds a and alpha of link i - 1.
                It is required: the same numbers make two different arms.
            lower, upper: Joint limits; none by default.
            tool: The tool's pose in the last frame.
            joint_stiffness: N m/rad, or N/m for a prismatic joint.
            prismatic: For each row, whether its joint adds to d and not to theta.
            radius: Of the capsules along each row's d and a: one number, or one each. None by default.
        """
        description = describe_dh(a, alpha, d, offset, convention, lower, upper, prismatic, radius)
        refuse_degrees(description, alpha=alpha, offset=offset)
        return cls(description, tool=tool, joint_stiffness=joint_stiffness)

    @property
    def name(self) -> str:
        return self.description.name

    @property
    def tools(self) -> tuple[Tool, ...]:
        first = Tool(self.tip, self.tool, self.tool_shapes, self.cutter, self.tool_touching)
        return first, *(self.other_tools or ())

    @property
    def tips(self) -> tuple[str, ...]:
        """The links that end the chains."""
        return tuple(tool.link for tool in self.tools)

    @property
    def unloaded(self) -> "Robot":
        """The same robot, holding no objects and with no joint values set."""
        return self._unloaded or self

    @property
    def assumed_joints(self) -> dict[str, float]:
        """The joints off the chains that are not set, each with the value at which it is held."""
        free = {link.joint.name for link in self.held_links.values()} - self.joint_values.keys()
        return {
            joint.name: held_at(joint, {})
            for joint in self.description.joints
            if joint.name in free and joint.kind != "fixed" and not joint.mimic
        }

    @property
    def known_velocity(self) -> Floats:
        return self.known("max_velocity")

    @property
    def base_moves(self) -> bool:
        """Whether the chain's joints move the base against the root, as when it is a turntable's plate."""
        return self.mounts[self.description.root].carrier != 0

    def known(self, figure: str) -> Floats:
        """A figure such as "max_velocity" for each joint, with NaN where only other joints have one."""
        if (given := getattr(self, figure)) is not None:
            return given
        stated = np.array([getattr(joint, FIGURES[figure]) for joint in self.variables])
        return np.where(np.isfinite(stated) & (stated > 0), stated, np.nan)

    def fk(self, q: Any, *, link: str | None = None, device: str = CPU) -> Floats:
        """The tool's pose in the base frame: (..., 4, 4), or (..., k, 4, 4) where `tip` was a list of k.

        Args:
            q: (..., n) joints, or a mapping from their names.
            link: Any link, whose own pose is given in place of the tools'.
            device: "cpu" or "cuda".
        """
        robot, chain, shape = self, self.chain, self.pose_shape
        if type(q) is not ndarray:
            robot, q = self.by_name(q, "q")
        if link is not None:
            chain, shape = robot._chain_to(link), (4, 4)
        if device is not CPU and wants_cuda(device):
            scratch = chain.size + frame_scratch_size(chain)
            return map_joints_on_device(pose_body, chain, q, chain.size, shape, scratch)
        return map_joints(poses_kernel, chain, q, chain.size, shape, _GRAIN)

    def jacobian(self, q: Any, *, link: str | None = None) -> Floats:
        """The tool point's linear, then angular, velocity for each joint, in the base frame.

        It is (..., 6, n), or (..., k, 6, n) for k tips. With a `link`, it is that of the link's origin.
        """
        robot, chain, shape = self, self.chain, self._jacobian_shape
        if type(q) is not ndarray:
            robot, q = self.by_name(q, "q")
        if link is not None:
            chain, shape = robot._chain_to(link), shape[-2:]
        return map_joints(jacobians_kernel, chain, q, chain.size, shape, _GRAIN)

    def carrier_poses(self, q: ArrayLike) -> Floats:
        """(..., frames, 4, 4): every frame of the chain's table, on which `mounts` and bodies ride."""
        chain = self.derived(_chain_to_every_frame)
        return map_joints(poses_kernel, chain, q, chain.size, (len(chain.tips), 4, 4), _GRAIN)

    def shapes(self, q: Any) -> list[Shape]:
        """The collision shapes in one posture, posed in the base frame, to be another robot's obstacles.

        Each is named after its link, tool or object.
        """
        from poise.model.bodies import checkable_bodies  # which needs this module

        robot, q = self.by_name(q, "q")
        frames = self.carrier_poses(one_posture(q, self.chain.size, "q"))
        return [
            shape.moved(frames[body.carrier], name=body.link or body.name)
            for body in checkable_bodies(robot)
            for shape in body.shapes
        ]

    def by_name(self, q: Any, argument: str) -> "tuple[Robot, Any]":
        """Joints that may be given by name, in this robot's order; and the robot with any others set."""
        q, others = split_by_name(q, self.joint_names, argument)
        held = off_chain_values(self.description, others, argument)
        return self.with_joint_values(held) if held else self, q

    def with_tool(
        self,
        pose: ArrayLike,
        shapes: Shape | Iterable[Shape] = (),
        cutter: Shape | Iterable[Shape] | None = None,
        tip: str | None = None,
        *,
        touching: str | Iterable[str] = (),
    ) -> "Robot":
        """A new robot with this tool in place of its own.

        Args:
            pose: The tool point's pose in the tip link's frame.
            shapes: The tool's body, posed in the tip link's frame too.
            cutter: More shapes of the tool, which a toolpath's workpiece may touch.
            tip: The tip that carries it; the first by default.
            touching: Links that the tool may touch, such as one that its hose is clamped to.
        """
        if (link := self.tip if tip is None else tip) not in self.tips:
            raise PoiseError(f"tip {link!r} is none of the robot's tips. {suggest(str(link), self.tips)}")
        parts = shape_list(shapes, "shapes"), shape_list(() if cutter is None else cutter, "cutter")
        new = Tool(link, one_pose(pose, "tool"), *parts, _names(touching))
        tools = [new if tool.link == link else tool for tool in self.tools]
        return dataclasses.replace(self, **tool_fields(tools, listed=self.other_tools is not None))

    def with_object(
        self,
        shapes: Shape | Iterable[Shape],
        *,
        name: str = "object",
        link: str | None = None,
        touching: str | Iterable[str] = (),
    ) -> "Robot":
        """A new robot that carries an object, besides any that it already has.

        The object is checked against obstacles, and against every link that moves relative to it.

        Args:
            shapes: The object, posed in the link's frame.
            name: What messages and `without_object` call it.
            link: The link that carries it; the first tip by default.
            touching: More links that it may touch, such as a finger that a chain joint moves.
        """
        carrier = self.tip if link is None else link
        objects = (*self.objects, HeldObject(name, carrier, shape_list(shapes, "shapes"), _names(touching)))
        check_objects(objects, self.description)
        return self._changed(objects=objects, _unloaded=self.unloaded)

    def without_object(self, name: str | None = None) -> "Robot":
        """A new robot that has let go of the named object, or of all."""
        names = [held.name for held in self.objects]
        if name is not None and name not in names:
            hint = suggest(str(name), names) if names else "It holds nothing."
            raise PoiseError(f"Robot {self.name!r} holds no object named {name!r}. {hint}")
        kept = tuple(held for held in self.objects if name not in (None, held.name))
        return self._changed(objects=kept) if kept or self.joint_values else self.unloaded

    def with_joint_values(self, values: Mapping[str, float]) -> "Robot":
        """A new robot with joints off the chains, such as fingers, set to values within their limits.

        Mimic joints follow, and joints that are not named stay where they are.
        """
        changed, unloaded = held_values(self.description, values), self.unloaded
        held, moved_links = {**self.joint_values, **changed}, unloaded.derived(_links_moved_by)
        if not changed.keys() <= moved_links.keys():
            return dataclasses.replace(self, joint_values=held)
        mounts = self.mounts.copy()
        for name in changed:
            for link in moved_links[name]:
                mounts[link] = self.held_links[link].mount(mounts, held)
        return self._changed(joint_values=held, mounts=mounts, _unloaded=unloaded)

    def with_limits(self, limits: Mapping[str, ArrayLike]) -> "Robot":
        """A new robot whose named joints have narrower ranges, as (lower, upper). Equal ends lock a joint."""
        present = {
            joint.name: dataclasses.replace(joint, lower=lower, upper=upper)
            for joint, lower, upper in zip(
                self.variables, self.lower.tolist(), self.upper.tolist(), strict=True
            )
        }
        return dataclasses.replace(self, limits={**self.limits, **narrowed(present, limits)})

    def attach(
        self, arm: "Robot", pose: ArrayLike | None = None, link: str | None = None, name: str = "arm"
    ) -> "Robot":
        """One robot from two, such as a rail and an arm, an arm and a positioner, or two arms.

        It has this robot's base, and the tips of both, less one that the other stands on.

        Args:
            arm: The robot to attach.
            pose: The pose of its base in the link's frame.
            link: The link of this robot that carries it; the base by default.
            name: What is put, with an underscore, before those of its names that this robot has too.
        """
        from poise.model.attach import attach  # which needs this module

        if isinstance(pose, str):
            raise PoiseError(f"pose comes before link. Write link={pose!r}.")
        return attach(
            self, require_robot(arm), one_pose(pose, "pose"), self.base if link is None else link, name
        )

    def _chain_to(self, link: str) -> Chain:
        self.description.require_link(link, "link")
        known = self.derived(_chains_to_links)
        return known.get(link) or known.setdefault(link, self.chain.ending_at(self.mounts[link]))

    def __repr__(self) -> str:
        return f"<Robot {self.name}: {self.chain.size} joints from {self.base} to {', '.join(self.tips)}>"


def tool_fields(tools: Sequence[Tool], *, listed: bool) -> dict[str, Any]:
    """The fields of a `Robot` that hold its tools."""
    names = ("tip", "tool", "tool_shapes", "cutter", "tool_touching")
    return dict(zip(names, tools[0], strict=True), other_tools=tuple(tools[1:]) if listed else None)


def _chains_to_links(_: Robot) -> dict[str, Chain]:
    return {}


def _chain_to_every_frame(robot: Robot) -> Chain:
    return robot.chain.ending_at(*((frame, np.eye(4)) for frame in range(len(robot.chain.stages) + 1)))


def _links_moved_by(robot: Robot) -> dict[str, list[str]]:
    """For each held joint, the links that it moves. One that moves a stage of the chain is left out."""
    leaders: dict[str, set[str]] = {}
    moved: dict[str, list[str]] = {}
    for link, held in robot.held_links.items():
        leaders[link] = leaders.get(held.inner, set()) | ({held.leader.name} if held.joint.moves else set())
        for leader in leaders[link]:
            moved.setdefault(leader, []).append(link)
    staged = (joint for joint in robot.description.joints if joint.child not in robot.held_links)
    for leader in {leader for joint in staged for leader in leaders.get(joint.parent, ())}:
        del moved[leader]
    return moved


def _names(links: Any) -> tuple[Any, ...]:
    return tuple(links) if isinstance(links, Iterable) and not isinstance(links, str) else (links,)


def require_robot(robot: Any) -> Robot:
    if not isinstance(robot, Robot):
        raise PoiseError(f"robot must be a Robot, as poise.load_robot gives, not {robot!r:.80}.")
    return robot


def one_tip(robot: Any, purpose: str) -> Robot:
    """The robot with no axis of tips in its poses, for what works on one tool."""
    if type(robot) is Robot and robot.other_tools is None:
        return robot
    if require_robot(robot).other_tools:
        raise PoiseError(f"{purpose} works on one tip, and robot {robot.name!r} has {', '.join(robot.tips)}.")
    return robot.derived(_without_tip_axis)


def _without_tip_axis(robot: Robot) -> Robot:
    return dataclasses.replace(robot, other_tools=None)
