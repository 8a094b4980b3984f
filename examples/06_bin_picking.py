"""One cycle of bin picking, from a camera's points to a ROS trajectory."""

import numpy as np

import poise

rng = np.random.default_rng(0)
hand = poise.Box([0.06, 0.06, 0.1], pose=poise.pose([0, 0, 0.05]))
cup = poise.Cylinder(0.012, 0.05, pose=poise.pose([0, 0, 0.125]))  # a suction cup, 10 mm short of its point
robot = poise.load_robot("panda", max_acceleration=8).with_tool(poise.pose([0, 0, 0.16]), [hand, cup])
home = np.array([0, -0.6, 0, -2.1, 0, 1.5, 0.785])

# A camera's image stands in: a bin with walls of 0.15 m, five blocks of 0.04 m, and pixels with no depth.
blocks = np.array([[0.40, -0.22], [0.44, -0.1], [0.5, -0.16], [0.58, -0.24], [0.6, -0.08]])
x, y = np.meshgrid(np.linspace(0.3, 0.7, 320), np.linspace(-0.3, 0, 240))
on_block = np.abs(np.stack([x, y], axis=-1)[:, :, None] - blocks).max(axis=-1) < 0.02
on_wall = (np.abs(x - 0.5) > 0.19) | (np.abs(y + 0.15) > 0.14)
z = np.where(on_wall, rng.uniform(0, 0.15, x.shape), 0.04 * on_block.any(axis=-1))
image = np.stack([x, y, np.where(rng.random(x.shape) < 0.05, np.nan, z)], axis=-1)
scene = poise.Scene([poise.PointCloud(image, radius=0.004, name="bin").without(robot, home)])

# 200 grasps, each on top of a block. The planner takes one whose last 0.08 m can be made in a straight line.
chosen = rng.integers(len(blocks), size=200)
turns = np.c_[np.full(200, np.pi), np.zeros(200), rng.uniform(-np.pi, np.pi, 200)]
grasps = poise.pose(np.c_[blocks[chosen], np.full(200, 0.04)], turns)
pick = poise.plan_move(robot, home, grasps, approach=0.08, speed=0.25, scene=scene)
assert pick.ok, pick.reason

# The block leaves the cloud and joins the robot. It may rest on the bin's floor as it is lifted.
grasp, rest = grasps[pick.goal_index], image[~on_block[..., chosen[pick.goal_index]]]
block = poise.Box([0.04] * 3, pose=np.linalg.inv(grasp) @ poise.pose(grasp[:3, 3] - [0, 0, 0.02]))
holding = robot.with_object(block, name="block")
table = poise.Box([0.3, 0.3, 0.1], pose=poise.pose([0.1, 0.5, 0.05]), name="table")
scene = poise.Scene([poise.PointCloud(rest, radius=0.004, name="bin").without(robot, home), table])
lift = poise.plan_move(holding, pick.q[-1], poise.pose([0, 0, 0.2]) @ grasp, linear=True, scene=scene)
assert lift.ok, lift.reason

# It stays within 0.05 rad of upright, and is set down on the table with any of eight headings.
places = poise.pose([0.1, 0.5, 0.14], [[np.pi, 0, yaw] for yaw in np.arange(8) * np.pi / 4])
carry = poise.plan_move(holding, lift.q[-1], places, upright=0.05, scene=scene)
assert carry.ok, carry.reason

cycle = pick + lift + carry
poise.save_plan(cycle, "cycle.yaml")
print(f"Grasp {pick.goal_index} is taken at {pick.duration:.2f} s, and let go at {cycle.duration:.2f} s.")
