"""Lists a program's instructions, and splits them into parts that a controller can load."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from poise.formats.programs import instructions as ins
from poise.formats.programs.conventions import Conventions
from poise.formats.programs.post import Post, inert
from poise.formats.programs.steps import pauses_of, points_of, states_of
from poise.model.load import Load
from poise.model.poses import inverse
from poise.planning.plan import Plan
from poise.planning.programs.program import Program

#: The second posture that is checked lies this far (rad or m) from the first, which shows a wrong sign at
#: zero.
_PROBE = 0.1
_SAME_POSTURE = 3e-4
PART_MARK = "A part, written by Poise."
#: How fast (rad/s) the tool may turn in a linear move that is not paced by its turning.
_TURN_SPEED = math.radians(90)
#: Top speeds (rad/s or m/s) that few axes pass: a slide's, the first three joints', and the wrist's.
_TOP_SPEEDS = (3.0, 6.0, 10.0)
#: A move of less than this (rad or m) is not written. No controller's cycle is shorter than this (s).
_LEAST_STEP, _SHORTEST = 1e-6, 0.002


class State(NamedTuple):
    tool: float = 0
    spindle: float = 0
    coolant: float = 0


class Listing:
    """A program's moves, each with the state in which it runs. Target 0 is the plan's first row."""

    def __init__(
        self,
        plan: Plan,
        program: Program,
        conventions: Conventions,
        post: type[Post],
        loads: Mapping[int | None, Load],
    ) -> None:
        self.plan, self.moves, self.conventions, self.loads = plan, program.moves, conventions, loads
        self.remarks: list[str] = []
        self.rows = np.r_[0, program.moves.rows]
        self.q, self.points = plan.q[self.rows], points_of(plan)[self.rows]
        if plan.trajectory is not None:
            lower, upper = plan.trajectory.lower, plan.trajectory.upper
            room = np.minimum(_LEAST_STEP, (upper - lower) / 2)  # for the rounding of the digits
            self.q = self.q.clip(lower + room, upper - room)
        self.postures = conventions.postures(self.q)
        self.states = [State(*row) for row in states_of(plan)[self.rows].tolist()]
        self.pauses = np.diff(pauses_of(plan).cumsum()[self.rows], prepend=0) > 0
        self.lines, self.dwells, self.in_the_air = (
            np.zeros(len(self.q), int),
            np.zeros(len(self.q)),
            np.ones(len(self.q), bool),
        )
        self.poses = np.tile(np.eye(4), (len(self.q), 1, 1))
        if (path := plan.path) is not None:
            self.lines, own = path.line[self.points], plan.path_index[self.rows]
            self.dwells = np.where(own >= 0, path.dwell[own], 0.0)
            self.in_the_air = ~plan.cutting[self.rows]
        if (kinematics := program.kinematics) and (
            placement := program.work_frame(plan.placement)
        ) is not None:
            tools = np.array([state.tool for state in self.states])
            for number, mount in kinematics.tools.items():
                self.poses[tools == number] = kinematics.poses(mount, self.q[tools == number])
            # The end of a rapid is out of the cut if the tool has just drawn back, or goes on at a rapid.
            rising = np.r_[
                True, (np.diff(self.poses[:, :3, 3], axis=0) * self.poses[1:, :3, 2]).sum(axis=1) < -1e-4
            ]
            self.in_the_air &= (
                (path is None) | rising | ~np.r_[False, self.moves.linear] | ~np.r_[self.moves.linear, False]
            )
            self.lengths = np.linalg.norm(
                np.diff(self.poses[:, :3, 3], axis=0, append=self.poses[-1:, :3, 3]), axis=1
            )
            if post.targets_at_rest:
                self.poses = (
                    conventions.worlds(conventions.zero)
                    @ np.linalg.inv(conventions.worlds(self.q))
                    @ self.poses
                )
            self.poses = inverse(placement) @ self.poses

    def end_of_part(self, first: int, latest: int) -> int:
        """The highest target out of the cut in the later half of a range, or else the last in all of it."""
        clear = first + 1 + np.flatnonzero(self.in_the_air[first + 1 : latest + 1])
        if len(later := clear[clear >= (first + latest) / 2]):
            heights = -(self.poses[later, :3, 3] * self.poses[later, :3, 2]).sum(axis=1)
            clear = later[heights >= heights.max() - 1e-3]
        return int(clear[-1]) if len(clear) else latest

    def preface(self, *, whole: bool = True) -> list[ins.Instruction]:
        plan, axes = self.plan, self.conventions.axes
        texts = ["Written by Poise." if whole else PART_MARK, "Simulate it before you run it."]
        texts += [f"It takes about {plan.duration:.0f} s.", *self.remarks] * whole
        texts += (
            [f"Toolpath - {inert(plan.path.source[-80:])}"]
            if plan.path is not None and plan.path.source
            else []
        )
        for place, (name, joint) in enumerate(zip(axes.names, axes.order, strict=True)):
            label, unit = (
                f"Axis {place + 1}" if place < 6 else f"E{place - 5}",
                "m" if plan.prismatic[joint] else "rad",
            )
            coupling = f" {self.conventions.coupling:+.0f} * axis 2" * (
                place == 2 and self.conventions.coupling != 0
            )
            reading = f"{axes.sign[joint]:+.0f} * {inert(name[:60])} {axes.offset[joint]:+.6f} {unit}"
            texts.append(f"{label} = {reading}{coupling}")
        return [ins.Comment(text) for text in texts]

    def part(self, first: int, last: int) -> list[ins.Instruction]:
        """The instructions from one target to another. The robot stops at both."""
        goes_on = last < len(self.q) - 1 and not self.in_the_air[last]
        state = self.states[first]
        found: list[ins.Instruction] = self.preface(whole=not first and last == len(self.q) - 1)
        if first and not self.in_the_air[first]:
            found += [
                ins.Comment("This part goes on in a cut, so it can not be started on its own."),
                self._tool(state),
            ]
            is_placed = self.conventions.kinematics is not None and self.plan.placement is not None
            angle, position = (_PROBE, self.poses[first, :3, 3]) if is_placed else (_SAME_POSTURE, None)
            found += [
                ins.RequirePosture(self.postures[first], angle, position),
                *_calls(State(state.tool), state),
            ]
        else:
            state = State(self.states[min(first + 1, last) if first else 0].tool)
            found += [*self._checks(first), *_calls(State(), state), self._tool(state)]
            found += [
                ins.Comment("The first move is slow, and is not checked for collisions."),
                ins.JointMove(self.postures[first], None),
            ]
            found += [ins.Wait(float(self.dwells[0]))] * bool(self.dwells[0] and not first)
        previous = None
        for target in range(first + 1, last + 1):
            found += self.before(target, state)
            state, move = self.states[target], self.move(target, previous, stops=target == last)
            if move is not None:
                found.append(move)
            if self.dwells[target]:
                found.append(ins.Wait(float(self.dwells[target])))
            previous = move or previous
        return found if goes_on else [*found, *_calls(state, State(state.tool))]

    def before(self, target: int, state: State) -> list[ins.Instruction]:
        """What comes before the move to a target. The spindle and the coolant are off for a pause."""
        found: list[ins.Instruction] = []
        if self.pauses[target]:
            found += [
                *_calls(state, State(state.tool)),
                ins.Pause(f"The toolpath pauses before its line {self.lines[target]}."),
            ]
            state = State(state.tool)
        if (wanted := self.states[target]).tool != state.tool:
            found += [*_calls(state, State(wanted.tool)), self._tool(wanted)]
            state = State(wanted.tool)
        return found + list(_calls(state, wanted)) if state != wanted else found

    def move(
        self, target: int, previous: ins.Instruction | None, *, stops: bool
    ) -> ins.JointMove | ins.LinearMove | None:
        _, linear, seconds, timed, speed, blend, reach = (column[target - 1].item() for column in self.moves)
        if (steps := np.abs(self.q[target] - self.q[target - 1])).max() < _LEAST_STEP:
            return None
        stops = (
            stops
            or self.dwells[target] > 0
            or self.pauses[target + 1]
            or self.states[target + 1] != self.states[target]
        )
        blend, seconds, line = 0.0 if stops else blend, max(seconds, _SHORTEST), int(self.lines[target])
        if not linear:
            order, top = self.conventions.axes.order, np.full(len(steps), _TOP_SPEEDS[0])
            top[order[:6]] = np.repeat(_TOP_SPEEDS[1:], 3)
            top = top if self.plan.max_velocity is None else np.maximum(top, self.plan.max_velocity)
            rates = float(steps[order[:6]].max()) / seconds, float((steps / top).max()) / seconds
            return ins.JointMove(
                self.postures[target], seconds, blend, *rates, timed and self.plan.path is not None, line
            )
        turn_speed = _TURN_SPEED
        if timed:
            cosine = (np.trace(self.poses[target - 1, :3, :3].T @ self.poses[target, :3, :3]) - 1) / 2
            turn_speed = max(math.acos(min(cosine, 1.0)) / seconds, 1e-4)
        is_new = not isinstance(previous, ins.LinearMove) or (previous.speed, previous.turn_speed) != (
            speed,
            turn_speed,
        )
        length, after = self.lengths[target - 1 : target + 1].tolist()
        rest = seconds if timed else None, length, blend, reach, min(length, after), line
        return ins.LinearMove(self.poses[target], self.postures[target], speed, turn_speed, is_new, *rest)

    def _checks(self, target: int) -> list[ins.Instruction]:
        if self.conventions.kinematics is None:
            return []
        q = self.q[target] + [[0.0], [_PROBE]]
        return [
            ins.Check(posture, self.conventions.flange_pose(row))
            for posture, row in zip(self.conventions.postures(q), q, strict=True)
        ]

    def _tool(self, state: State) -> ins.SetTool:
        number, kinematics = int(state.tool), self.conventions.kinematics
        load = self.loads.get(number, self.loads.get(None))
        mass, centre = (load.mass, load.centre) if load is not None and load.mass else (None, None)
        if kinematics is None:
            return ins.SetTool(number, None, mass, centre)
        if centre is not None:
            centre = (inverse(kinematics.flange.pose) @ kinematics.tip.pose @ (*centre, 1))[:3]
        return ins.SetTool(number, self.conventions.tool_frame(number), mass, centre)


def _calls(before: State, after: State) -> Iterator[ins.Call]:
    """The spindle and coolant are off while a tool is changed."""
    if after.tool != before.tool:
        yield from _calls(before, State(before.tool))
        yield ins.Call("change_tool", after.tool)
        before = State(after.tool)
    if after.spindle != before.spindle:
        yield ins.Call("set_spindle", after.spindle)
    if after.coolant != before.coolant:
        yield ins.Call("set_coolant", after.coolant)
