import dataclasses

import numpy as np
from gantry import KINDS
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import poise
from poise.collision.cells import cell_of
from poise.collision.motion_bounds import bound_speeds, part_speed, speed_scratch_size
from poise.model.kinematics import frame_scratch_size, link_frames

CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])


@settings(max_examples=300)
@given(st.integers(0, 10**6), st.integers(1, 6), st.sampled_from([1e-3, 0.03, 0.3, 3.0]))
def test_no_corner_of_a_tool_outruns_its_bound(seed, size, longest):
    rng = np.random.default_rng(seed)
    a, alpha, d = rng.normal(size=(3, size)) * (rng.random((3, size)) < 0.6)
    bare = poise.Robot.from_dh(a, alpha, d, convention="standard", prismatic=list(rng.random(size) < 0.25))
    half, place = 10 ** rng.uniform(-3, 0, 3), poise.pose(rng.normal(size=3) / 9, rng.normal(size=3))
    robot = dataclasses.replace(bare, tool=place, tool_shapes=(poise.Box(2 * half, pose=place),))
    (chain, arm, _), (q, rates) = cell_of(robot, None), rng.normal(size=(2, size))
    if seed % 2:  # the joints undo each other as far as they can
        rates = np.linalg.svd(robot.jacobian(q)[:3])[2][-1]
    frames, speeds = np.empty(frame_scratch_size(chain)), np.empty(speed_scratch_size(chain, arm))
    link_frames(chain, q, frames)
    bound_speeds(chain, arm, frames, rates, longest, speeds)

    steps = np.linspace(-longest, longest, 20)
    moved = robot.fk(q + np.outer(steps, rates)) - robot.fk(q)
    farthest = np.linalg.norm(moved[:, :3, :3] @ (CORNERS * half).T + moved[:, :3, 3:], axis=1).max(axis=1)
    assert (farthest <= np.abs(steps) * part_speed(chain, arm, frames, rates, speeds, 0) + 1e-12).all()


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from(list(KINDS)))
def test_no_gap_between_links_changes_faster_than_its_bound(seed, size, kind):
    rng = np.random.default_rng(seed)
    a, alpha, d = rng.normal(size=(3, size)) * [[0.3], [2], [0.3]]
    robot = poise.Robot.from_dh(a, alpha, d, convention="standard", prismatic=list(rng.random(size) < 0.2))
    shoulder = KINDS[kind](rng.uniform(0.01, 0.2, 3), poise.pose(rng.normal(size=3) / 20, rng.normal(size=3)))
    robot = robot.with_object(shoulder, link=robot.base).with_tool(np.eye(4), poise.Capsule(0.01, 1.0))
    (chain, arm, _), (q, rates) = cell_of(robot, None), rng.normal(size=(2, size))
    assume(len(arm.cluster_pairs))
    frames, speeds = np.empty(frame_scratch_size(chain)), np.empty(speed_scratch_size(chain, arm))
    link_frames(chain, q, frames)
    bound_speeds(chain, arm, frames, rates, 0.5, speeds)

    steps = np.linspace(-0.5, 0.5, 41)
    gaps = poise.clearance(robot, q + np.outer(steps, rates)).clip(0)
    speed = part_speed(chain, arm, frames, rates, speeds, arm.exposed)
    assert (np.abs(gaps - gaps[20]) <= np.abs(steps) * speed + 1e-6).all()
