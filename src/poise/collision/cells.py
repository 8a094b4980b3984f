"""Puts a robot and a scene together as the tables of a `Cell`, unless that would hide a collision."""

from typing import Any, NamedTuple

import numpy as np

from poise.collision.batch import Cell
from poise.collision.distance import Obstacles
from poise.collision.loaded import arm_model
from poise.collision.obstacles import NO_OBSTACLES, pack_obstacles
from poise.collision.packing import with_pairs, with_sides
from poise.collision.pairs import ArmModel
from poise.errors import PoiseError
from poise.model.bodies import listed, missing_meshes, shapeless_cause
from poise.model.checks import frozen
from poise.model.description import across
from poise.model.held import CUTTER, TOOL, TOOL_CAPSULE, WORKPIECE
from poise.model.robot import Robot, require_robot
from poise.model.scene import ANYTHING, Scene
from poise.model.scene_frames import in_base_frame

_MAX_ROBOTS = 16
#: What `allow` may call the parts of a tool.
_TOOL_NAMES = {TOOL: ("tool",), CUTTER: ("tool", "cutter"), TOOL_CAPSULE: ("tool",)}
_new = tuple.__new__  # a named tuple's own constructor takes twice as long


class _InScene(NamedTuple):
    """A robot with a scene's attached objects, less the pairs that the scene allows to touch."""

    model: ArmModel
    #: For each body and then each obstacle, whether they may touch; empty if none may.
    allowed: Any


def cell_of(robot: Robot, scene: Scene | None) -> Cell:
    """The tables of a robot in a scene; an error where they couldn't promise freedom from collision."""
    alone, fit_for_scenes = require_robot(robot).derived(_alone)
    if scene is None:
        return alone
    if not isinstance(scene, Scene):
        raise PoiseError(f"scene must be a Scene, as in poise.Scene([...]), not {scene!r:.80}.")
    if not fit_for_scenes:
        require_shapes(robot)
        _require_still_base(robot, scene)
    if obstacles := scene.derived(_for_any_robot):
        return _new(Cell, (alone.chain, alone.arm, obstacles))
    solids, nodes, clouds, tree, _, *rest = in_base_frame(scene, robot).derived(pack_obstacles)
    model, allowed = _in_scene(robot, scene)
    return _new(
        Cell, (alone.chain, model.arm, _new(Obstacles, (solids, nodes, clouds, tree, allowed, *rest)))
    )


def allowed_in(cell: Cell, allowed: Any) -> Any:
    """A table of allowed pairs, filled up with False for every body and obstacle of a cell."""
    table = np.zeros(len(cell.arm.bodies) * len(cell.obstacles.solids), bool)
    table[: allowed.size] = allowed.ravel()
    return table


def model_in(robot: Robot, scene: Scene | None) -> ArmModel:
    """The robot's bodies and pairs as `cell_of` has them."""
    return robot.derived(arm_model) if scene is None else _in_scene(robot, scene).model


def holding(robot: Robot, scene: Scene) -> Robot:
    """The robot with the scene's attached objects, where it holds none of the same name."""
    for held in scene.attached:
        if all(held.name != own.name for own in robot.objects):
            if held.link not in robot.mounts:
                raise PoiseError(
                    f"The scene attaches {held.name!r} to {held.link!r}, which is no link of robot "
                    f"{robot.name!r}."
                )
            touching = [link for link in held.touching if link in robot.mounts]
            robot = robot.with_object(held.shapes, name=held.name, link=held.link, touching=touching)
    return robot


def require_shapes(robot: Robot) -> None:
    """Refuse a robot that would pass through obstacles unnoticed."""
    if cause := shapeless_cause(robot):
        raise PoiseError(f"Robot {robot.name!r} can't be checked against a scene or a workpiece: {cause}.")


def _require_still_base(robot: Robot, scene: Scene) -> None:
    if robot.base_moves and any(shape.frame != robot.base for shape in scene.obstacles):
        root = robot.description.root
        raise PoiseError(
            f"The joints of robot {robot.name!r} move its base, {robot.base!r}, so a scene would move too. "
            f"Give what stands on the floor with robot.with_object(shapes, link={root!r}), and what moves "
            "with the base as the workpiece; or choose a `base` that stands still."
        )


def _alone(robot: Robot) -> tuple[Cell, bool]:
    """The robot with no obstacles, and whether it can be given any scene."""
    fit = robot.unloaded.derived(_is_fit_for_scenes)
    return _new(Cell, (robot.chain, robot.derived(_with_workpiece_margin).arm, NO_OBSTACLES)), fit


def _is_fit_for_scenes(robot: Robot) -> bool:
    if missing := missing_meshes(robot):
        raise robot.description.error(
            f"collisions can't be checked without the meshes {listed(missing)}. Say where their packages "
            "are with package_dirs, or load the robot with collision=False to go without collision checks."
        )
    return not shapeless_cause(robot) and not robot.base_moves


def _for_any_robot(scene: Scene) -> Any:
    """The obstacles; or None where it takes a robot to say where they are, or what they may touch."""
    return None if scene.allow or scene.attached or scene.frames else pack_obstacles(scene)


def _by_robot(_: Scene) -> dict[Robot, _InScene]:
    return {}


def _in_scene(robot: Robot, scene: Scene) -> _InScene:
    known = scene.origin.derived(_by_robot)
    if (found := known.get(robot)) is None:
        if len(known) >= _MAX_ROBOTS:
            known.clear()
        found = known[robot] = _with_allowed(holding(robot, scene).derived(_with_workpiece_margin), scene)
    return found


def _with_workpiece_margin(robot: Robot) -> ArmModel:
    """The margin holds round a carried workpiece too, but not for the links that carry it."""
    model = robot.derived(arm_model)
    if not (parts := {held.name: held.link for held in robot.objects if held.name.startswith(WORKPIECE)}):
        return model
    link, leads_to = next(iter(parts.values())), robot.description.walk(robot.base)
    frames, links = robot.chain.path_to(robot.mounts[link].carrier), [link]
    while links[-1] != robot.base:
        links.append(across(leads_to[links[-1]], links[-1]))
    sides = [
        1 if name in parts else 0 if own in links or carrier in frames else -1
        for name, own, carrier in zip(model.names, model.links, model.arm.bodies["carrier"], strict=True)
    ]
    return model._replace(arm=with_sides(model.arm, sides))


def _with_allowed(model: ArmModel, scene: Scene) -> _InScene:
    """A name that is neither a body nor an obstacle allows nothing: the robot may have let go of it."""
    if not scene.allow:
        return _InScene(model, NO_OBSTACLES.allowed)
    count, places = len(model.names), dict[str, list[int]]()
    for index, name in enumerate((*model.names, *scene.names)):
        others = (
            (model.links[index], *_TOOL_NAMES.get(name.partition(" at ")[0], ())) if index < count else ()
        )
        for each in {name, ANYTHING, *others}:
            places.setdefault(each, []).append(index)
    allowed = np.zeros((count, count + len(scene.names)), bool)
    for pair in scene.allow:
        for first, second in (pair, pair[::-1]):
            if bodies := [index for index in places.get(first, ()) if index < count]:
                allowed[np.ix_(np.array(bodies), np.array(places.get(second, ()), int))] = True
    pairs = zip(model.arm.pairs["first"].tolist(), model.arm.pairs["second"].tolist(), strict=True)
    if allowed[:, :count].any():
        model = model._replace(arm=with_pairs(model.arm, [pair for pair in pairs if not allowed[pair]]))
    return _InScene(model, frozen(allowed[:, count:]) if allowed[:, count:].any() else NO_OBSTACLES.allowed)
