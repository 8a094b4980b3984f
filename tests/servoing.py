"""Runs a servo as a control loop would, and judges its postures, for tests and benchmarks alike."""

import dataclasses
import time
from typing import NamedTuple

import cells
import numpy as np
import trials
from oracle import Oracle

import poise

DT = 0.002


class Run(NamedTuple):
    servo: poise.Servo
    #: The posture at rest, twice, and then that of each tick.
    q: np.ndarray
    statuses: list
    seconds: np.ndarray

    def limit_fault(self):
        servo, robot = self.servo, self.servo.robot
        if not ((robot.lower <= self.q) & (self.q <= robot.upper)).all():
            return "it passes a joint limit"
        for order, limit in ((1, servo.max_velocity), (2, servo.max_acceleration)):
            if not (np.abs(np.diff(self.q, order, axis=0)) <= limit * servo.dt**order).all():
                return f"it passes a limit on derivative {order}"
        return None

    def misses(self, targets):
        """The tools' largest distance from their targets, after each tick."""
        offsets = (self.servo.robot.fk(self.q[2:]) - np.array(targets))[..., :3, 3]
        return np.linalg.norm(offsets, axis=-1).reshape(len(offsets), -1).max(axis=1)

    def is_still(self, ticks=50):
        return bool((self.q[-ticks:] == self.q[-1]).all())


def run(robot, start, targets, scenes=None, dt=DT, goal="pose"):
    """`scenes` is one scene, or a list with one for each tick."""
    servo = poise.Servo(robot, start, dt, goal)
    q, statuses, seconds = np.empty((len(targets) + 2, len(servo.q))), [], np.empty(len(targets))
    q[:2] = servo.q
    for tick, target in enumerate(targets):
        scene, begin = scenes[tick] if isinstance(scenes, list) else scenes, time.perf_counter()
        posture = servo.step(target, scene)
        seconds[tick], q[tick + 2] = time.perf_counter() - begin, posture
        statuses.append(servo.status)
    return Run(servo, q, statuses, seconds)


def circle(pose, ticks, speed=0.1, radius=0.1, dt=DT):
    """Targets on a level circle that begins at a pose."""
    angles = speed / radius * dt * np.arange(ticks)
    return poise.pose(radius * np.c_[np.cos(angles) - 1, np.sin(angles), 0 * angles]) @ pose


def load_arm(name, acceleration=10):
    """A mesh robot, or with "capsules" the built-in UR5."""
    if name == "capsules":
        robot = poise.load_robot("ur5")
        arm = trials.Arm(name, robot, Oracle.of(robot))
    else:
        arm = cells.load_arm(name)
    return arm._replace(robot=dataclasses.replace(arm.robot, max_acceleration=acceleration))


def random_run(arm, scene, ticks, seed, dt=DT):
    """Targets that jump to any pose, reachable or not, and then stay, drift or shake. Also gives them."""
    rng, robot, targets = np.random.default_rng(seed), arm.robot, []
    postures = rng.uniform(*arm.oracle.span(), (2000, len(robot.lower)))
    start = postures[poise.clearance(robot, postures, scene) > 0.001][0]
    while len(targets) < ticks:
        count, pose = (
            int(rng.integers(20, 1000)),
            poise.pose(rng.normal(0, 0.1, 3)) @ robot.fk(rng.choice(postures)),
        )
        drift = np.arange(count)[:, None] * dt * rng.normal(0, rng.choice([0, 0.2]), 3)
        shifts = poise.pose(drift + rng.normal(0, rng.choice([0, 0, 1e-3]), (count, 3)))
        targets += list(shifts.reshape(count, *[1] * (pose.ndim - 2), 4, 4) @ pose)
    return run(robot, start, targets[:ticks], scene, dt), targets[:ticks]
