"""The servo: a tick beside mink's, ticks that press on an obstacle, the lag, and a long random run."""

import re
import time

import bins
import cells
import clouds
import mink
import mujoco
import numpy as np
import servoing
from servoing import DT

import poise
from benchmarks.report import figure, table
from benchmarks.two_arms import bare_urdf

UPRIGHT_UR = np.array([0, -1.3, 1.6, -1.87, -1.5708, 0])
STARTS = {"capsules": UPRIGHT_UR, "ur5": UPRIGHT_UR, "panda": bins.HOME}
NAMES = {"capsules": "UR5, capsules", "ur5": "UR5, meshes", "panda": "Panda, meshes"}
INERTIA = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'


def mink_ticks(robot, start, targets):
    """The seconds of each tick with one frame task and no limits, on a model of the chain alone."""

    urdf = re.sub(r'<link name="([^"]+)" />', rf'<link name="\1">{INERTIA}</link>', bare_urdf(robot))
    urdf = urdf.replace("</robot>", '<mujoco><compiler fusestatic="false"/></mujoco></robot>')
    configuration = mink.Configuration(mujoco.MjModel.from_xml_string(urdf), start)
    task, seconds = mink.FrameTask(robot.tip, "body", 1.0, 1.0), []
    for target in [mink.SE3.from_matrix(pose) for pose in targets]:
        begin = time.perf_counter()
        task.set_target(target)
        configuration.integrate_inplace(mink.solve_ik(configuration, [task], DT, "daqp", 1e-6, limits=[]), DT)
        seconds.append(time.perf_counter() - begin)
    assert np.linalg.norm(task.compute_error(configuration)) < 1e-3
    return np.array(seconds)


def steady(robot, start, targets, scene):
    """A run, with each tick's least time of three, which leaves out the system's own interruptions."""
    runs = [servoing.run(robot, start, targets, scene) for _ in range(3)]
    return runs[0], 1e6 * np.min([each.seconds for each in runs], axis=0)


def tick_rows(name, ticks):
    robot, start = servoing.load_arm(name).robot, STARTS[name]
    first = robot.fk(start)
    slab = poise.Box([0.45, 1.0, 0.02], pose=poise.pose(first[:3, 3] - np.array([0, 0, 0.25])))
    targets, pressing = (
        servoing.circle(first, ticks),
        servoing.circle(poise.pose([0, 0, -0.3]) @ first, ticks, radius=0.05),
    )
    found, free = steady(robot, start, targets, poise.Scene([slab]))
    peer = 1e6 * np.median(np.min([mink_ticks(robot, start, targets) for _ in range(3)], axis=0))
    lag = 1e3 * found.misses(targets)[ticks // 4 :].max()
    free_row = [
        NAMES[name],
        figure(np.median(free)),
        figure(peer),
        f"{np.median(free) / peer:.2f}",
        f"{lag:.2f}",
    ]
    cloud, pressed = poise.PointCloud(clouds.surface_points([slab], 100_000, np.random.default_rng(0))), []
    for label, obstacle in (("a box", slab), ("a cloud", cloud)):
        found, times = steady(robot, start, pressing, poise.Scene([obstacle]))
        assert found.statuses[-1] == "blocked"
        middle, worst = np.median(times), times[1:].max()
        pressed.append(
            [
                f"{NAMES[name]}, on {label}",
                figure(middle),
                figure(worst),
                f"{worst / middle:.1f}",
                f"{worst / np.median(free):.0f}",
            ]
        )
    return free_row, pressed


def random_row(name, ticks, scenes):
    arm, times, blocked, contacts, faults = servoing.load_arm(name), [], 0, 0, 0
    for seed in range(100, 100 + scenes):
        scene = cells.mixed_scene(seed)
        found, _ = servoing.random_run(arm, scene, ticks // scenes, seed)
        moved = found.q[np.r_[True, np.diff(found.q, axis=0).any(axis=1)]]
        near = moved[poise.collides(arm.robot, moved, poise.Scene(scene.obstacles, 0.001))]
        contacts += (
            poise.collides(arm.robot, moved, scene).sum()
            + arm.oracle.contacts(np.vstack([moved[::20], near]), scene).sum()
        )
        faults, blocked = (
            faults + (found.limit_fault() is not None),
            blocked + found.statuses.count("blocked"),
        )
        times.append(1e6 * found.seconds)
    return [
        NAMES[name],
        f"{ticks:,}",
        f"{blocked / ticks:.0%}",
        contacts,
        faults,
        *map(figure, np.percentile(times, [50, 99, 99.99])),
    ]


def run(folder, quick):
    free, pressed = zip(*(tick_rows(name, 400 if quick else 3000) for name in STARTS), strict=True)
    counts = {"capsules": 1_000_000, "ur5": 200_000, "panda": 200_000}
    long = [random_row(name, 2000 if quick else count, 1 if quick else 10) for name, count in counts.items()]
    pressed_header = ["Arm", "Median (µs)", "Worst (µs)", "Over the median", "Over a free tick"]
    long_header = [
        "Arm",
        "Ticks",
        "Blocked",
        "Collisions",
        "Limits passed",
        "Median (µs)",
        "99th percentile",
        "99.99th",
    ]
    return (
        "At 500 Hz and 10 rad/s², the target circles at 0.1 m/s over a table. Poise checks collisions and "
        "all limits. mink has one frame task, DAQP, and no limits or collisions. Each tick's time is the "
        "least of three runs.\n\n"
        f"{table(['Arm', 'A tick (µs)', 'mink (µs)', 'Ratio', 'Lag (mm)'], free)}\n\n"
        "The same with the target under the table, so that the arm runs on to it and slides.\n\n"
        f"{table(pressed_header, [row for rows in pressed for row in rows])}\n\n"
        "Targets that jump, drift and shake, in ten scenes of ten mixed obstacles, half of them meshes. "
        "Poise checks every posture; coal every twentieth, and all within 1 mm of an obstacle. These times "
        "are of one run. The slow ticks are those in which a mesh scrapes along another.\n\n"
        + table(long_header, long)
    )
