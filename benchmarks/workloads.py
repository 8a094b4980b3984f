"""A workload for each public function and command, at any size. Files go in the working directory."""

import json
from pathlib import Path

import cells
import milling
import numpy as np

import poise

PLACE = poise.pose([1.2, 0, 0.1])
HOME = np.radians([0, -90, 90, -90, -90, 0])
RIG = "version: 1\nunits: {{length: mm, angle: deg}}\nsymmetric: {}\n".format(
    json.dumps({"base_radius": 500, "platform_radius": 300, "base_spacing": 15, "platform_spacing": 20})
)
JOB = """version: 1
units: {length: mm, angle: deg}
robot: {source: sr20a}
tool: {position: [150, 0, 120], rpy: [0, 90, 0]}
placement: {position: [1200, 0, 100]}
bounds: {x: [800, 1400], y: [-300, 300], yaw: [-90, 90]}
toolpath: part.apt
outputs: [part.mod]
"""


def noise(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape)


def written(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def csv(name, header, rows):
    np.savetxt(name, rows, "%.9f", ",", header=header, comments="")
    return name


def balls(count):
    """Small obstacles on a shell round the base."""
    directions = noise(count, 3)
    centres = 0.9 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return poise.Scene([poise.Sphere(0.03, pose=pose) for pose in poise.pose(centres)])


def spiral(count):
    return milling.dome(count, turns=count * 0.0015)


def apt(count):
    path = spiral(count)
    rows = np.hstack([path.positions * 1000, path.axes])
    moves = "".join(f"GOTO/{','.join(f'{value:.6f}' for value in row)}\n" for row in rows)
    return written("part.apt", f"UNITS/MM\nFEDRAT/1200,MMPM\n{moves}")


def job(count):
    apt(count)
    return written("job.yaml", JOB)


def mill():
    return poise.load_robot("sr20a", tool=milling.SPINDLE)


def hexapod():
    return poise.load_stewart(written("rig.yaml", RIG))


def sway(count):
    t = np.arange(count)[:, None] * 0.001 * np.array([1.0, 1.3, 1.7])
    return poise.pose(40 * np.sin(t) + (0, 0, 600), 0.15 * np.sin(t[:, ::-1]))


def measurements(count):
    q, force = noise(count, 6) * 1.5, noise(count + 1, 3)[1:] * 200
    return q, force, poise.deflection(mill(), q, force)[:, :3]


def loads_file(count):
    joints = ",".join(f"q{j} (rad)" for j in range(1, 7))
    return csv(
        "loads.csv", f"{joints},fx (N),fy (N),fz (N),dx (m),dy (m),dz (m)", np.hstack(measurements(count))
    )


def scene_file(count):
    rows = "".join(
        f"  - {{shape: sphere, radius: 0.03, position: {row.tolist()}}}\n" for row in noise(count, 3)
    )
    return written("cell.yaml", f"version: 1\nunits: {{length: m}}\nobstacles:\n{rows}")


def mesh_file(count):
    import cells
    import trimesh

    trimesh.Trimesh(*cells.frame(count // 100, 50), process=False).export("fixture.stl")
    return "fixture.stl"


def targets_file(count):
    points = noise(count, 3) * 0.1 + (-0.45, -0.1, 0.3)
    return csv(
        "targets.csv", "x,y,z,roll,pitch,yaw", np.hstack([points, noise(count, 3) * 0.3 + (np.pi, 0, 0)])
    )


def log_file(count):
    return csv("log.csv", "l1,l2,l3,l4,l5,l6", hexapod().leg_lengths(sway(count)))


def bind(function, *arguments, **options):
    return lambda: function(*arguments, **options)


def rows(array, count):
    """One row where the count is None."""
    return array[0] if count is None else array


def postures(count, size=6):
    return rows((HOME if size == 6 else (0, -0.5, 0, -2, 0, 1.8, 0)) + 0.6 * noise(count or 1, size), count)


def on_joints(function, name="ur5", **options):
    return lambda count: bind(function, poise.load_robot(name), postures(count), **options)


def on_targets(function, name, start=False, **options):
    def workload(count):
        robot = poise.load_robot(name)
        drawn = postures(max(count or 1, 10), len(robot.lower))
        free = drawn[poise.clearance(robot, drawn, balls(10)) > 1e-3]
        q = rows(np.resize(free, (count or 1, drawn.shape[1])), count)
        return bind(function, robot, robot.fk(q), *[q[..., ::-1] * 0.3] * start, scene=balls(10), **options)

    return workload


def on_hexapod(method, of_lengths=False, *more):
    def workload(count):
        rig, poses = hexapod(), rows(sway(count or 1), count)
        return bind(getattr(rig, method), rig.leg_lengths(poses) if of_lengths else poses, *more)

    return workload


def saved(count):
    poise.save_plan(poise.plan_path(mill(), spiral(count), placement=PLACE), "plan.json")
    return "plan.json"


def first_query(scene):
    return poise.collides(poise.load_robot("ur5"), HOME, scene)


def block_of(count):
    """The corners and step of a grid with so many points, in hundreds."""
    return [0.6, -0.45, 0.0], [1.5, 0.45, 0.9], [0.1, 0.1, 0.9 / (count // 100 - 1)]


def reach_flags(count):
    parts = zip(("--lower", "--upper", "--step"), block_of(count), strict=True)
    return " ".join(f"{flag} {' '.join(map(str, values))}" for flag, values in parts)


def blocked_move(count):
    """A move round a ball on its straight line, among others that leave its ends free."""
    robot, goal = poise.load_robot("ur5"), HOME + np.eye(6)[0] * 3
    others = [
        ball
        for ball in balls(count).obstacles
        if not poise.collides(robot, [HOME, goal], poise.Scene([ball])).any()
    ]
    scene = poise.Scene([*others, poise.Sphere(0.15, pose=robot.fk((HOME + goal) / 2))])
    assert poise.plan_move(robot, HOME, goal, scene=scene).travel > 3.001
    return bind(poise.plan_move, robot, HOME, goal, scene=scene)


def scan(count):
    """Points on a wavy table under the UR5's tool."""
    x, y = 0.4 * noise(2, count)
    return np.c_[x - 0.5, y, 0.02 * np.sin(20 * x) + 0.05]


def grasps(count):
    return poise.pose(
        [-0.5, 0, 0.15] + [0.2, 0.2, 0] * noise(count, 3),
        [np.pi, 0, 0] + [0.3, 0.3, 3] * noise(count, 3)[::-1],
    )


def picking(goal, **options):
    scene = poise.Scene([poise.PointCloud(scan(100_000))])
    return bind(poise.plan_move, poise.load_robot("ur5"), HOME, goal, scene=scene, **options)


def ticks(count):
    robot, scene = poise.load_robot("ur5"), balls(10)
    servo, targets = (
        poise.Servo(robot, HOME, 0.002),
        robot.fk(HOME + 0.1 * np.sin(np.linspace(0, 2 * np.pi, count))[:, None]),
    )
    return lambda: [servo.step(target, scene) for target in targets]


def on_meshes(count):
    return bind(poise.clearance, cells.load_arm("ur5").robot, postures(count), cells.mixed_scene())


def bowl(x):
    return x @ x


#: Name: the usual size, what it counts, whether there is a single call, and what makes a call of a size.
FUNCTIONS = {
    "`pose`": (10_000, "poses", True, lambda n: bind(poise.pose, *[rows(noise(n or 1, 3), n)] * 2)),
    "`fk`": (10_000, "postures", True, on_joints(poise.Robot.fk)),
    "`jacobian`": (10_000, "postures", True, on_joints(poise.Robot.jacobian)),
    "`collides`": (10_000, "postures", True, on_joints(poise.collides, scene=balls(10))),
    "`clearance`": (10_000, "postures", True, on_joints(poise.clearance, scene=balls(10))),
    "`solve_ik`, UR5": (10_000, "targets", True, on_targets(poise.solve_ik, "ur5", True)),
    "`solve_ik`, Panda, any": (10_000, "targets", True, on_targets(poise.solve_ik, "panda")),
    "`solve_ik`, Panda, least travel": (1000, "targets", True, on_targets(poise.solve_ik, "panda", True)),
    '`solve_ik`, `"de"`': (10, "targets", True, on_targets(poise.solve_ik, "ur5", True, method="de")),
    "`all_ik`, UR5": (10_000, "targets", True, on_targets(poise.all_ik, "ur5")),
    "`tip_stiffness`": (10_000, "postures", True, on_joints(poise.tip_stiffness, "sr20a")),
    "`tip_compliance`": (10_000, "postures", True, on_joints(poise.tip_compliance, "sr20a")),
    "`deflection`": (10_000, "postures", True, on_joints(poise.deflection, "sr20a", force=[0, 0, 100])),
    "`identify_stiffness`": (
        50,
        "loads",
        False,
        lambda n: bind(poise.identify_stiffness, mill(), *measurements(n)),
    ),
    "`plan_move`": (20, "obstacles", False, blocked_move),
    "`plan_path`": (
        1000,
        "points",
        False,
        lambda n: bind(poise.plan_path, mill(), spiral(n), placement=PLACE),
    ),
    "`place_workpiece`": (
        200,
        "points",
        False,
        lambda n: bind(poise.place_workpiece, mill(), spiral(n), [0.8, -0.3, 0, -1], [1.4, 0.3, 0.2, 1]),
    ),
    "`reach_map`": (
        10_000,
        "points",
        False,
        lambda n: bind(poise.reach_map, mill(), *block_of(n), scene=balls(10)),
    ),
    "`leg_lengths`": (10_000, "poses", True, on_hexapod("leg_lengths")),
    "`solve_fk`": (10_000, "poses", True, on_hexapod("solve_fk", True)),
    "`track`": (10_000, "samples", False, on_hexapod("track", True)),
    "`assembly_modes`": (100, "queries", True, on_hexapod("assembly_modes", True)),
    "`Stewart.jacobian`": (10_000, "poses", True, on_hexapod("jacobian")),
    "`leg_forces`": (10_000, "poses", True, on_hexapod("leg_forces", False, [0, 0, -100, 0, 0, 0])),
    "`singularity_distance`": (10_000, "poses", True, on_hexapod("singularity_distance")),
    "`Stewart.travel`": (10, "poses", True, on_hexapod("travel")),
    "`swarm.minimize`": (
        300,
        "generations",
        False,
        lambda n: bind(poise.swarm.minimize, bowl, [-5] * 6, [5] * 6, generations=n),
    ),
    "`load_robot`, first query": (10, "obstacles", False, lambda n: lambda: first_query(balls(n))),
    "`Mesh`, first query": (
        50_000,
        "triangles",
        False,
        lambda n: bind(lambda file: first_query(poise.Scene([poise.Mesh(file, units="m")])), mesh_file(n)),
    ),
    "`load_scene`": (100, "obstacles", False, lambda n: bind(poise.load_scene, scene_file(n))),
    "`load_toolpath`": (10_000, "points", False, lambda n: bind(poise.load_toolpath, apt(n))),
    "`load_job`": (10_000, "points", False, lambda n: bind(poise.load_job, job(n))),
    "`load_deflections`": (50, "loads", False, lambda n: bind(poise.load_deflections, loads_file(n), mill())),
    "`save_plan`, RAPID": (
        1000,
        "points",
        False,
        lambda n: bind(poise.save_plan, poise.load_plan(saved(n)), "out.mod"),
    ),
    "`load_plan`": (1000, "points", False, lambda n: bind(poise.load_plan, saved(n))),
}

#: The same for what the release lacks.
NEW_FUNCTIONS = {
    "`PointCloud`, first query": (
        100_000,
        "points",
        False,
        lambda n: bind(lambda points: first_query(poise.Scene([poise.PointCloud(points)])), scan(n)),
    ),
    "`PointCloud.without`": (
        100_000,
        "points",
        False,
        lambda n: bind(poise.PointCloud(scan(n)).without, poise.load_robot("ur5"), HOME),
    ),
    "`plan_move`, with an approach": (200, "goals", False, lambda n: picking(grasps(n), approach=0.1)),
    "`plan_move`, upright": (20, "goals", False, lambda n: picking(grasps(n), upright=0.3)),
    "`plan_move`, linear": (20, "goals", False, lambda n: picking(grasps(n), linear=True)),
    "`Plan.sample`": (
        10_000,
        "times",
        False,
        lambda n: bind(blocked_move(10)().sample, np.linspace(0, 5, n)),
    ),
    "`Servo.step`": (1000, "ticks", False, ticks),
    "`clearance`, meshes": (1000, "postures", False, on_meshes),
}

#: Name: the usual size, what it counts, and what makes the arguments for a size.
COMMANDS = {
    "`--help`": (None, "", lambda n: "--help"),
    "`demo`": (None, "", lambda n: "demo"),
    "`demo mill`": (None, "", lambda n: "demo mill"),
    "`info`": (None, "", lambda n: "info panda"),
    "`fk`": (None, "", lambda n: "fk ur5 0 -1 1 0 1 0"),
    "`ik`": (None, "", lambda n: "ik ur5 --position -0.4 0.1 0.3 --rpy 3.14 0 0"),
    "`ik --targets`": (1000, "targets", lambda n: f"ik ur5 --targets {targets_file(n)} -o out.csv"),
    "`ik --all --targets`": (
        1000,
        "targets",
        lambda n: f"ik ur5 --all --targets {targets_file(n)} -o out.csv",
    ),
    "`move`": (None, "", lambda n: "move ur5 --start 0 -1.5 1.5 -1.5 -1.5 0 --goal 3 -1.5 1.5 -1.5 -1.5 0"),
    "`plan`": (1000, "points", lambda n: f"plan {job(n)}"),
    "`place`": (200, "points", lambda n: f"place {job(n)}"),
    "`reach`": (10_000, "points", lambda n: f"reach sr20a {reach_flags(n)} -o reach.npz"),
    "`identify`": (50, "loads", lambda n: f"identify sr20a {loads_file(n)}"),
    "`stewart --log`": (
        10_000,
        "samples",
        lambda n: f"stewart rig.yaml --log {log_file(n)} --output out.csv",
    ),
    "`study avoidance`": (30, "seeds", lambda n: f"study avoidance --seeds {n}"),
}
