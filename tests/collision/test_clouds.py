import pickle
import tracemalloc

import cells
import clouds
import numpy as np
import pytest
import trimesh
from following import along
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import Oracle

import poise
from poise.collision.cells import cell_of
from poise.collision.continuous import first_contacts

UR5 = poise.load_robot("ur5")
CRATE = poise.Box([0.3, 0.2, 0.25], pose=poise.pose([0.45, 0.1, 0.4], [0.3, 0.2, 0.1]))
POSE = poise.pose([0.1, -0.2, 0.3], [1, 2, 3])


def balls(cloud):
    points = cloud.points @ cloud.pose[:3, :3].T + cloud.pose[:3, 3]
    return [poise.Sphere(cloud.radius, pose=poise.pose(point)) for point in points]


def postures(count, seed=0):
    return np.random.default_rng(seed).uniform(-3, 3, (count, 6))


@pytest.mark.parametrize("name", ["capsules", "panda", "ur5"])
def test_distances_agree_with_coal(name):
    arm = cells.load_arm(name) if name != "capsules" else cells.Arm(name, UR5, Oracle.of(UR5))
    points = clouds.surface_points([CRATE], 4000, np.random.default_rng(0))
    cloud = poise.PointCloud((points - POSE[:3, 3]) @ POSE[:3, :3], 0.004, POSE)
    scene, judge, q = poise.Scene([cloud]), clouds.Judge(arm.oracle, cloud), cells.draw(arm, 1500)
    q = q[~poise.collides(arm.robot, q)]
    called = poise.collides(arm.robot, q, scene)
    assert 20 < called.sum() < len(q) / 2
    assert called[:300].tolist() == [judge.touches(row) for row in q[:300]]
    distances, _, others = poise.clearance(arm.robot, q[~called], scene, pair=True)
    near = np.flatnonzero((distances < 0.02) & (others == "pointcloud 0"))[:8]
    assert len(near) > 2
    np.testing.assert_allclose(
        distances[near], [judge.clearance(row, 0.021) for row in q[~called][near]], atol=1e-6
    )


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1, 9, 60, 900]), st.sampled_from([1e-7, 0.05, 1, 1e5]))
def test_a_cloud_is_its_balls_whatever_its_extent(seed, count, spread):
    rng = np.random.default_rng(seed)
    points = (
        rng.normal(size=(count, 3)) * spread ** rng.integers(2, size=(count, 1)) * rng.integers(2, size=3)
    )
    first, second = (
        poise.PointCloud(part + rng.normal(0, 0.3, 3), 0.02, POSE) for part in np.array_split(points, 2)
    )
    q, ours, theirs = (
        postures(40, seed),
        *(poise.Scene(each, 0.01) for each in ([first, second], balls(first) + balls(second))),
    )
    np.testing.assert_allclose(
        poise.clearance(UR5, q, ours).clip(0), poise.clearance(UR5, q, theirs).clip(0), atol=1e-9
    )
    assert (poise.collides(UR5, q, ours) == poise.collides(UR5, q, theirs)).all()


def test_a_point_inside_a_mesh_link_collides():
    arm = cells.load_arm("panda")
    q = np.array([0, -0.6, 0, -2.1, 0, 1.5, 0.785])
    inside = poise.PointCloud([arm.robot.fk(q, link="panda_link4")[:3, 3]], 1e-4)
    assert poise.collides(arm.robot, q, poise.Scene([inside])) and not len(inside.without(arm.robot, q, 0.0))


def test_a_proven_line_meets_no_point():
    cloud = poise.PointCloud(np.random.default_rng(0).uniform(-0.8, 0.8, (60, 3)), 1e-4)
    scene, starts = poise.Scene([cloud]), postures(150)
    lines = np.stack([starts, starts + np.random.default_rng(1).normal(0, 0.3, starts.shape)], axis=1)
    free = np.array([np.isnan(first_contacts(cell_of(UR5, scene), line)[0]) for line in lines])
    touched = np.array(
        [poise.collides(UR5, along(line, 2e-4), poise.Scene(balls(cloud))).any() for line in lines]
    )
    assert free.sum() > 15 and (free == ~touched).all()


def test_raw_points_are_taken_and_not_changed():
    image = np.random.default_rng(0).random((6, 5, 3)).astype(np.float32)
    image[0, 0, 2], image[1, 1, 0], image[2, 2] = np.nan, np.inf, 3e38
    fields = np.rec.fromarrays([*image.reshape(-1, 3).T, np.zeros(30)], names="x,y,z,rgb")
    kept = np.delete(image.reshape(-1, 3), [0, 6, 12], axis=0)
    for given_points in (image, fields, np.ma.masked_invalid(image)):
        np.testing.assert_array_equal(poise.PointCloud(given_points).points, kept)
    cloud = poise.PointCloud(kept, 0.01, POSE, "scan", units="mm")
    np.testing.assert_allclose(cloud.points, kept / 1000, rtol=1e-6)
    again = pickle.loads(pickle.dumps(cloud))
    assert (again.points == cloud.points).all() and (again.name, again.radius) == ("scan", 0.01)


@pytest.mark.parametrize("points", [[], np.full((4, 3), np.nan)])
def test_an_empty_cloud_is_no_obstacle(points):
    scene, q = poise.Scene([poise.PointCloud(points, 0.5)]), postures(20)
    np.testing.assert_array_equal(poise.clearance(UR5, q, scene), poise.clearance(UR5, q))


def test_memory_follows_the_number_of_points():
    rng = np.random.default_rng(0)
    poise.collides(UR5, np.zeros(6), poise.Scene([poise.PointCloud([[1, 1, 1]])]))
    for points in (
        rng.uniform(-9e5, 9e5, (50_000, 3)),
        0.9 ** rng.uniform(0, 3000, (50_000, 3)),
        np.ones((50_000, 3)),
    ):
        tracemalloc.start()
        poise.collides(UR5, np.zeros(6), poise.Scene([poise.PointCloud(points)]))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 250 * len(points)


@pytest.mark.parametrize("name", ["panda", "ur5"])
def test_the_robots_own_points_are_dropped(name):
    arm = cells.load_arm(name)
    q = cells.free_postures(arm, 1, np.random.default_rng(0))[0]
    points = np.random.default_rng(0).uniform(-0.4, 0.4, (1200, 3)) + np.array([0, 0, 0.3])
    cloud = poise.PointCloud((points - POSE[:3, 3]) @ POSE[:3, :3], 0.005, POSE, "scan")
    rest = cloud.without(arm.robot, q, padding=0.03)
    meshes = [
        trimesh.Trimesh(s.surface.vertices, s.surface.faces).apply_transform(s.pose)
        for s in arm.robot.shapes(q)
        if isinstance(s, poise.Mesh)
    ]
    distances = np.min([trimesh.proximity.closest_point_naive(mesh, points)[1] for mesh in meshes], axis=0)
    kept = (cloud.points[:, None] == rest.points).all(axis=2).any(axis=1)
    assert not kept[distances < 0.0349].any() and kept[distances > 0.08].all() and (~kept).sum() > 15
    assert kept[(distances > 0.0351) & (distances < 0.045)].mean() > 0.8  # the others lie inside a link
    assert poise.clearance(arm.robot, q, poise.Scene([rest]), pair=True).distance >= min(
        0.03, poise.clearance(arm.robot, q)
    )


def test_a_moved_cloud_is_where_it_was_put():
    cloud = poise.PointCloud(clouds.surface_points([CRATE], 500, np.random.default_rng(0)), name="scan")
    moved, q = poise.Scene([cloud, *[CRATE] * 30]).moved({"scan": POSE}), postures(200)
    fresh = poise.Scene([poise.PointCloud(cloud.points, pose=POSE), CRATE])
    for scene in (moved, moved.without("box 1")):
        np.testing.assert_allclose(
            poise.clearance(UR5, q, scene).clip(0), poise.clearance(UR5, q, fresh).clip(0)
        )


@pytest.mark.parametrize("kind", ["text.ply", "binary.PLY", "a.npy", "columns.npy", "a.npz"])
def test_files_are_read_whole_or_not_at_all(kind, tmp_path):
    points, file = np.random.default_rng(0).integers(-500, 500, (40, 3)).astype(float), tmp_path / kind
    if kind.lower().endswith("ply"):
        file.write_bytes(
            trimesh.PointCloud(points).export(
                file_type="ply", encoding="ascii" if "text" in kind else "binary"
            )
        )
    elif kind.endswith("npz"):
        np.savez(file, points=points, colours=points)
    else:
        np.save(file, np.asfortranarray(points) if "columns" in kind else points)
    (tmp_path / "cell.yaml").write_text(
        "version: 1\nunits: {length: cm}\nobstacles:\n"
        f"  - {{shape: cloud, file: {kind}, units: mm, radius: 1, position: [0, 0, 10]}}\n"
    )
    (cloud,) = poise.load_scene(tmp_path / "cell.yaml").obstacles
    np.testing.assert_allclose(cloud.points, points / 1000)
    assert (cloud.radius, cloud.pose[2, 3]) == (0.01, 0.1)
    with pytest.raises(poise.PoiseError, match="states no unit"):
        poise.PointCloud(file)
    for cut in (15, 24, 200):
        (short := tmp_path / f"short{file.suffix}").write_bytes(file.read_bytes()[:-cut])
        with pytest.raises(poise.PoiseError, match="short"):
            poise.PointCloud(short, units="m")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: poise.PointCloud(np.zeros((3, 100))), "last axis"),
        (lambda: poise.PointCloud([[0, 0, 0]], -1), "radius"),
        (lambda: poise.PointCloud("scan.pcd", units="m"), "must end in"),
        (lambda: UR5.with_object(poise.PointCloud([[0, 0, 0]])), "only be an obstacle"),
        (lambda: poise.PointCloud([[0, 0, 0]]).without(UR5, np.zeros((2, 6))), "one posture"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(poise.PoiseError, match=message):
        make()
