"""Estimates each target's velocity, so that the arm doesn't lag behind it.

The estimate is the slower of the target's last two steps, so a jump counts for nothing. A target that is
renewed less often than the servo ticks keeps its velocity in between.
"""

from poise.compute.lanes import Span, shared, subroutine
from poise.compute.rows import read_pose
from poise.compute.vectors import ZERO, Vec, add, advance, cross, dot, norm, scale, squared_distance, sub
from poise.model.poses import rigid
from poise.planning.servo.state import SLOWEST_RATE, ServoState

#: The time constant (s) that smooths the estimate.
_SMOOTHING = 0.01


@subroutine
def observe_targets(state: ServoState, poses: Span, dt: float) -> None:
    progress, changed = state.progress[0], False
    progress.age += dt
    for tip in range(len(state.targets)):
        new, old = rigid(read_pose(poses, tip)), state.targets[tip].pose
        for k in range(4):
            changed |= squared_distance(new[k], old[k]) > 0.0
    rate, share = (progress.age < SLOWEST_RATE) / progress.age, min(progress.age / _SMOOTHING, 1.0)
    for tip in range(len(state.targets)):
        target, new = state.targets[tip], rigid(read_pose(poses, tip))
        if changed:
            old = target.pose
            turn = add(add(cross(old[0], new[0]), cross(old[1], new[1])), cross(old[2], new[2]))
            twist = scale(sub(new[3], old[3]), rate), scale(turn, 0.5 * rate)
            target.twist = (
                _smoothed(target.twist[0], twist[0], target.last_twist[0], share),
                _smoothed(target.twist[1], twist[1], target.last_twist[1], share),
            )
            target.pose, target.last_twist = new, twist
        elif not is_target_moving(state):
            target.twist = ZERO, ZERO
    if changed:
        progress.period, progress.age = min(progress.age, SLOWEST_RATE), 0.0


@shared
def is_target_moving(state: ServoState) -> bool:
    return state.progress[0].age < 2.01 * state.progress[0].period


@shared
def _smoothed(estimate: Vec, step: Vec, last_step: Vec, share: float) -> Vec:
    slower = scale(step, min(norm(last_step) / norm(step), 1.0)) if dot(step, last_step) > 0.0 else ZERO
    return advance(estimate, sub(slower, estimate), share)
