"""Turns a plan into a `Program`."""

import numpy as np

from poise.model.robot import Robot
from poise.planning.plan import Plan
from poise.planning.programs.joint_moves import joint_moves
from poise.planning.programs.line_moves import line_moves
from poise.planning.programs.linear_moves import linear_moves
from poise.planning.programs.program import Kinematics, Moves, Program
from poise.planning.programs.stretches import Stretch, ToolStretch
from poise.planning.toolpaths.joint_roles import ARM_JOINTS, floor_of


def usual_external(plan: Plan) -> tuple[int, ...] | None:
    """The joints that were planned apart from an arm of six turning ones; None without such an arm."""
    if plan.program is not None:
        return plan.program.external
    jobs = [stretch.job for stretch in plan.stretches if isinstance(stretch, ToolStretch)]
    outer = jobs[0].constraints.prescribed if jobs else np.flatnonzero(plan.prismatic)
    turning = np.count_nonzero(~np.delete(plan.prismatic, outer))
    return (
        tuple(sorted(outer.tolist())) if turning == ARM_JOINTS == len(plan.prismatic) - len(outer) else None
    )


def program_of(plan: Plan, external: tuple[int, ...]) -> Program:
    """The program for a controller whose arm has all the joints but some external ones."""
    if plan.program is not None and plan.program.external == external:
        return plan.program
    if (kinematics := _kinematics(plan, external)) is None:
        return Program(Moves.through_every_row(plan.time), None, external)
    moves = [_moves(plan, each, external) for each in plan.stretches if each.last_row > each.first_row]
    return Program(Moves.joined([Moves.through_every_row(plan.time[:1]), *moves]), kinematics, external)


def _moves(plan: Plan, stretch: Stretch, external: tuple[int, ...]) -> Moves:
    """A controller's line is the plan's only for a bare arm with the program's one tool."""
    if isinstance(stretch, ToolStretch):
        return linear_moves(plan, stretch, external)
    is_bare = plan.path is None and len(plan.joint_names) == ARM_JOINTS and not external
    if (
        stretch.linear
        and is_bare
        and np.array_equal(stretch.robot.chain.tips, plan.stretches[0].robot.chain.tips)
    ):
        return line_moves(plan, stretch)
    return joint_moves(plan, stretch)


def _kinematics(plan: Plan, external: tuple[int, ...]) -> Kinematics | None:
    """None for a plan without its robot, and for joined plans that give one number to two tools."""
    if not plan.stretches:
        return None
    arm = [j for j in range(len(plan.joint_names)) if j not in external]
    on_path = [stretch for stretch in plan.stretches if isinstance(stretch, ToolStretch)]
    if not on_path:
        robot = plan.stretches[0].robot
        return Kinematics.of(robot, floor_of(robot), arm, {0: robot})
    assert plan.path is not None
    tools: dict[int, Robot] = {}
    for stretch in on_path:
        first = min(stretch.first_row + 1, stretch.last_row)
        points = plan.path_index[first : stretch.last_row + 1]
        for number in plan.path.loaded_tools[points[points >= 0][-1:]].tolist():
            if not np.array_equal(tools.setdefault(number, stretch.job.robot).tool, stretch.job.robot.tool):
                return None
    job = on_path[0].job
    return Kinematics.of(job.robot, floor_of(job.cell.robot), arm, tools)
