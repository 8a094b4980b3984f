"""The judge of tests and benchmarks: Pinocchio's kinematics and coal's geometry, with none of Poise's.

It reads the URDF for itself and works on one posture at a time. From Poise it takes only data: a Scene's
shapes, and in `Oracle.of` the description of an arm that has no file.
"""

import functools
import itertools
import xml.etree.ElementTree as ET
from pathlib import Path

import coal
import enclosure
import numpy as np
import pinocchio as pin

TOLERANCE = 1e-6
#: An arm with fewer joints than its goal has freedoms may miss the rotation by this much.
ROUNDED_ANGLE, FREEDOMS = 1e-4, {"pose": 6, "axis": 5, "position": 3}


def travel(q, start, weights=1.0):
    return np.sqrt((weights * np.subtract(q, start) ** 2).sum(axis=-1))


def pose_errors(reached, target, goal="pose"):
    """The distance (m) and the angle (rad) between two poses, as far as a kind of goal cares."""
    distance = np.linalg.norm(reached[:3, 3] - target[:3, 3])
    if goal == "pose":
        return distance, np.linalg.norm(pin.log3(reached[:3, :3].T @ target[:3, :3]))
    a, b = reached[:3, 2], target[:3, 2]
    return distance, np.arctan2(np.linalg.norm(np.cross(a, b)), a @ b) if goal == "axis" else 0.0


def solid(shape):
    """A shape of Poise's as coal's."""
    kind = type(shape).__name__
    if kind == "Mesh":
        return _hierarchy(shape.surface)
    if kind == "Box":
        return coal.Box(*shape.size)
    return coal.Sphere(shape.radius) if kind == "Sphere" else getattr(coal, kind)(shape.radius, shape.height)


@functools.lru_cache(maxsize=256)
def _hierarchy(surface):
    mesh = coal.BVHModelOBBRSS()
    mesh.beginModel(len(surface.faces), len(surface.vertices))
    mesh.addVertices(np.array(surface.vertices))
    mesh.addTriangles(np.array(surface.faces))
    mesh.endModel()
    return mesh


@functools.lru_cache(maxsize=256)
def _surface_volume(surface):
    return enclosure.volume_of(surface.vertices, surface.faces)


def _volume(geometry):
    if not isinstance(geometry, coal.BVHModelBase):
        return enclosure.PRIMITIVE
    faces = [
        [triangle[k] for k in range(3)] for triangle in map(geometry.tri_indices, range(geometry.num_tris))
    ]
    return enclosure.volume_of(geometry.vertices(), np.array(faces))


class Oracle:
    """A URDF, as a path or as text, with one tip or a list. What lies inside a closed mesh collides."""

    def __init__(self, urdf, base, tip, *, tool=None, srdf=None, collision=True, package_dirs=()):
        xml = ET.fromstring(urdf.read_bytes() if isinstance(urdf, Path) else urdf)
        self.base, self.tip, self.tool = base, tip, np.eye(4) if tool is None else np.array(tool)
        self.folders = [*map(Path, package_dirs), *([urdf.parent] if isinstance(urdf, Path) else [])]
        self.model = pin.buildModelFromXML(_skeleton(xml))
        self.data = self.model.createData()
        self.joints = {joint.get("name"): joint for joint in xml.findall("joint")}
        self.routes = _routes(self.joints.values(), base)
        moving = [name for name in self.joints if self.model.existJointName(name)]
        self.drives = {name: self._drive(name) for name in moving}
        chains = [name for link in np.atleast_1d(tip) for name in self.routes[link]]
        leaders = (self.drives[name][0] for name in chains if name in self.drives)
        self.joint_names = tuple(dict.fromkeys(leaders))
        self.lower, self.upper = np.array([self._range(name) for name in self.joint_names]).T
        self.rest = {name: np.clip(0.0, *self._limits(name)) for name in moving}
        self.geometry, self.links, self.volumes = pin.GeometryModel(), [], []
        self.disabled = {frozenset(_ends(joint)) for joint in self.joints.values()}
        for pair in ET.parse(srdf).iter("disable_collisions") if srdf else ():
            self.disabled.add(frozenset((pair.get("link1"), pair.get("link2"))))
        for link in xml.findall("link") if collision else ():
            for part in link.findall("collision"):
                self.attach(link.get("name"), self._read_solid(part.find("geometry")[0]), _origin(part))

    @classmethod
    def of(cls, robot):
        """The judge of an arm that has no file. Its tool's shapes are left out."""
        tree = robot.description
        if len(getattr(robot, "tips", ())) > 1:  # the benchmarks judge the release too
            oracle = cls(as_urdf(tree), robot.base, robot.tips, tool=[tool.pose for tool in robot.tools])
        else:
            oracle = cls(as_urdf(tree), robot.base, robot.tip, tool=robot.tool)
        oracle.disabled |= tree.disabled
        for link in tree.links if robot.collision else ():
            for shape in link.shapes:
                oracle.attach(link.name, solid(shape), shape.pose)
        return oracle

    def attach(self, link, geometry, pose):
        """Put a coal geometry on a link, before the first question about collisions."""
        frame = self.model.frames[self.model.getFrameId(link, pin.BODY)]
        placement = frame.placement * pin.SE3(np.array(pose))
        part = pin.GeometryObject(f"{link} {len(self.links)}", frame.parentJoint, placement, geometry)
        self.geometry.addGeometryObject(part)
        self.links.append(link)
        self.volumes.append(_volume(geometry))

    def link_pose(self, q, link):
        pin.forwardKinematics(self.model, self.data, self.configuration(q))
        return self._placement(self.base).actInv(self._placement(link)).homogeneous

    def fk(self, q):
        if isinstance(self.tip, str):
            return self.link_pose(q, self.tip) @ self.tool
        return np.array([self.link_pose(q, tip) for tip in self.tip]) @ self.tool

    def span(self):
        """Finite bounds to draw postures from: one turn of a continuous joint."""
        return np.nan_to_num(self.lower, neginf=-np.pi), np.nan_to_num(self.upper, posinf=np.pi)

    def collides(self, q, scene=None):
        placed = self._place(q)
        # Alone, computeCollisions misses about one in 2,000 postures where a cylinder lies deep in a capsule.
        if pin.computeCollisions(self.geometry, placed, True) or self._to_itself(placed) <= 0:
            return True
        near = scene is not None and self._to_obstacles(placed, scene) <= scene.margin
        return near or self._nested(placed, scene)

    def clearance(self, q, scene=None):
        """The least of all checked distances, with no margin subtracted."""
        placed = self._place(q)
        own = self._to_itself(placed)
        least = own if scene is None else min(own, self._to_obstacles(placed, scene))
        return 0.0 if least > 0 and self._nested(placed, scene) else least

    def cell(self, scene):
        """Pinocchio's geometry model of the arm and the obstacles, with every pair that is checked."""
        self._place(np.zeros(len(self.joint_names)))
        cell, T_world_base = self.geometry.copy(), self._placement(self.base)
        for number, shape in enumerate(scene.obstacles):
            placement = T_world_base * pin.SE3(np.array(shape.pose))
            added = cell.addGeometryObject(
                pin.GeometryObject(f"obstacle {number}", 0, placement, solid(shape))
            )
            for part in self._moving:
                cell.addCollisionPair(pin.CollisionPair(part, added))
        return cell

    def contacts(self, postures, scene):
        """For each posture, whether shapes touch or nest. It takes no distances, so it knows no margin."""
        cell = self.cell(scene)
        placed = cell.createData()
        return np.array(
            [
                pin.computeCollisions(self.model, self.data, cell, placed, self.configuration(q), True)
                or self._nested(placed, scene)
                for q in postures
            ]
        )

    def fault(self, q, target, scene=None, goal="pose", tolerance=TOLERANCE):
        """Why a posture is no answer, or None if it is one."""
        miss = self.miss(q, target, goal, tolerance)
        return miss or (f"{q} collides" if self.links and self.collides(q, scene) else None)

    def miss(self, q, target, goal="pose", tolerance=TOLERANCE):
        """The same, with no regard to collisions."""
        if not ((self.lower <= q) & (q <= self.upper)).all():
            return f"{q} is outside the limits"
        reached, targets = np.reshape([self.fk(q), target], (2, -1, 4, 4))
        for pose, wanted, kind in zip(reached, targets, np.broadcast_to(goal, len(targets)), strict=True):
            errors, short = pose_errors(pose, wanted, kind), len(q) < FREEDOMS[kind]
            if not (errors[0] <= tolerance and errors[1] <= max(tolerance, ROUNDED_ANGLE * short)):
                return f"{q} misses by {errors[0]:.3g} m and {errors[1]:.3g} rad"
        return None

    def _drive(self, name):
        """A joint's value, as its leader's name, a multiplier and an offset."""
        mimic = self.joints[name].find("mimic")
        if mimic is None:
            return name, 1.0, 0.0
        leader, multiplier, offset = self._drive(mimic.get("joint"))
        ratio = float(mimic.get("multiplier", 1))
        return leader, ratio * multiplier, ratio * offset + float(mimic.get("offset", 0))

    def _limits(self, name):
        joint = self.model.joints[self.model.getJointId(name)]
        if joint.nq == 2:
            return -np.inf, np.inf
        return self.model.lowerPositionLimit[joint.idx_q], self.model.upperPositionLimit[joint.idx_q]

    def _range(self, name):
        """A variable's limits, narrowed by its followers' and by soft ones."""
        lower, upper = -np.inf, np.inf
        for joint, (leader, multiplier, offset) in self.drives.items():
            if leader == name and multiplier:
                ends = np.array(self._limits(joint))
                soft = self.joints[joint].find("safety_controller[@soft_lower_limit]")
                if soft is not None and np.isfinite(ends).all():
                    ends = ends.clip(float(soft.get("soft_lower_limit")), float(soft.get("soft_upper_limit")))
                low, high = np.sort((ends - offset) / multiplier)
                lower, upper = max(lower, low), min(upper, high)
        return lower, upper

    @functools.cached_property
    def _coupling(self):
        """The matrix and the offsets that turn the chain's variables into all of the model's joints."""
        matrix, offsets = np.zeros((self.model.nv, len(self.joint_names))), np.zeros(self.model.nv)
        for name, (leader, multiplier, offset) in self.drives.items():
            row = self.model.joints[self.model.getJointId(name)].idx_v
            if leader in self.joint_names:
                matrix[row, self.joint_names.index(leader)], offsets[row] = multiplier, offset
            else:
                offsets[row] = multiplier * self.rest[leader] + offset
        return matrix, offsets

    def configuration(self, q):
        """Pinocchio's vector for a posture of the chain."""
        matrix, offsets = self._coupling
        return pin.integrate(self.model, pin.neutral(self.model), matrix @ q + offsets)

    def _placement(self, link):
        return pin.updateFramePlacement(self.model, self.data, self.model.getFrameId(link, pin.BODY))

    @functools.cached_property
    def _movers(self):
        """For each shape, the joints between it and the base that the chain moves."""
        driven = {name for name, drive in self.drives.items() if drive[0] in self.joint_names}
        return [driven.intersection(self.routes[link]) for link in self.links]

    @functools.cached_property
    def _moving(self):
        return [index for index, movers in enumerate(self._movers) if movers]

    @functools.cached_property
    def _checked(self):
        """Pinocchio's workspace for the pairs that self-collision covers."""
        pairs = {
            (i, j): frozenset((self.links[i], self.links[j]))
            for i, j in itertools.combinations(range(len(self.links)), 2)
            if self._movers[i] != self._movers[j]
        }
        pairs = {pair: links for pair, links in pairs.items() if links not in self.disabled}
        always, placed = set(pairs.values()), self.geometry.createData()
        for q in np.random.default_rng(0).uniform(*self.span(), (500, len(self.lower))):
            if not always:
                break
            self._place(q, placed)
            candidates = ((pair, links) for pair, links in pairs.items() if links in always)
            always = {links for pair, links in candidates if self._touch(placed, *pair)}
        for pair, links in pairs.items():
            if links not in always:
                self.geometry.addCollisionPair(pin.CollisionPair(*pair))
        return self.geometry.createData()

    def _place(self, q, placed=None):
        placed = self._checked if placed is None else placed
        pin.updateGeometryPlacements(self.model, self.data, self.geometry, placed, self.configuration(q))
        return placed

    def _posed(self, placed, index):
        return self.geometry.geometryObjects[index].geometry, _transform(placed.oMg[index].homogeneous)

    def _touch(self, placed, i, j):
        first, second = self._posed(placed, i), self._posed(placed, j)
        crossing = coal.collide(*first, *second, coal.CollisionRequest(), coal.CollisionResult())
        return crossing or enclosure.nested(self._filled(placed, i), self._filled(placed, j))

    def _filled(self, placed, index):
        return self.volumes[index], placed.oMg[index].homogeneous

    def _nested(self, placed, scene):
        """Whether one shape of a checked pair lies inside the other."""
        shapes = () if scene is None else scene.obstacles
        volumes = [
            _surface_volume(s.surface) if hasattr(s, "surface") else enclosure.PRIMITIVE for s in shapes
        ]
        if all(volume is enclosure.PRIMITIVE for volume in (*self.volumes, *volumes)):
            return False
        T_world_base = self._placement(self.base).homogeneous
        parts = [self._filled(placed, index) for index in range(len(self.links))]
        obstacles = [(volume, T_world_base @ s.pose) for volume, s in zip(volumes, shapes, strict=True)]
        own = ((parts[pair.first], parts[pair.second]) for pair in self.geometry.collisionPairs)
        others = itertools.product((parts[index] for index in self._moving), obstacles)
        return any(itertools.starmap(enclosure.nested, itertools.chain(own, others)))

    def _to_itself(self, placed):
        if not len(self.geometry.collisionPairs):
            return np.inf
        return placed.distanceResults[pin.computeDistances(self.geometry, placed)].min_distance

    def _to_obstacles(self, placed, scene):
        T_world_base, request = self._placement(self.base).homogeneous, coal.DistanceRequest()
        obstacles = [(solid(shape), _transform(T_world_base @ shape.pose)) for shape in scene.obstacles]
        parts = [self._posed(placed, i) for i in self._moving]
        pairs = itertools.product(parts, obstacles)
        return min((coal.distance(*a, *b, request, coal.DistanceResult()) for a, b in pairs), default=np.inf)

    def _read_solid(self, element):
        if element.tag == "box":
            return coal.Box(*_numbers(element, "size"))
        if element.tag == "mesh":
            name = element.get("filename").split("://")[-1]
            path = next(folder / name for folder in self.folders if (folder / name).exists())
            return coal.MeshLoader().load(str(path), _numbers(element, "scale", "1 1 1"))
        sizes = (float(element.get(key)) for key in ("radius", "length") if key in element.attrib)
        return getattr(coal, element.tag.capitalize())(*sizes)


def _transform(matrix):
    return coal.Transform3s(matrix[:3, :3].copy(), matrix[:3, 3].copy())


def _numbers(element, key, default="0 0 0"):
    return np.array((default if element is None else element.get(key, default)).split(), float)


def _origin(element):
    origin = element.find("origin")
    return pin.SE3(pin.rpy.rpyToMatrix(_numbers(origin, "rpy")), _numbers(origin, "xyz")).homogeneous


def _ends(joint):
    return joint.find("parent").get("link"), joint.find("child").get("link")


def _routes(joints, base):
    """For each link, the names of the joints that lead to it from the base."""
    routes, reached = {base: ()}, [base]
    for link in reached:
        for joint in joints:
            for other in set(_ends(joint)) - routes.keys() if link in _ends(joint) else ():
                routes[other] = (*routes[link], joint.get("name"))
                reached.append(other)
    return routes


def _skeleton(xml):
    """The URDF with only its joints and bare links, so that Pinocchio looks for no mesh."""
    bare = ET.Element("robot", name="oracle")
    bare.extend([ET.Element("link", name=link.get("name")) for link in xml.findall("link")])
    bare.extend(xml.findall("joint"))
    return ET.tostring(bare, encoding="unicode")


def as_urdf(description):
    def text(numbers):
        return " ".join(map(str, map(float, numbers)))

    xml = ET.Element("robot")
    xml.extend([ET.Element("link", name=link.name) for link in description.links])
    for joint in description.joints:
        endless = joint.kind == "revolute" and np.isinf(joint.lower)
        element = ET.SubElement(xml, "joint", name=joint.name, type="continuous" if endless else joint.kind)
        ET.SubElement(element, "parent", link=joint.parent)
        ET.SubElement(element, "child", link=joint.child)
        rpy = _rpy(joint.origin[:3, :3])
        ET.SubElement(element, "origin", xyz=text(joint.origin[:3, 3]), rpy=text(rpy))
        ET.SubElement(element, "axis", xyz=text(joint.axis))
        if joint.moves and not endless:
            lower, upper = (text([limit]) for limit in np.nan_to_num([joint.lower, joint.upper]))
            ET.SubElement(element, "limit", lower=lower, upper=upper, effort="1", velocity="1")
        if joint.mimic:
            leader, multiplier, offset = map(str, joint.mimic)
            ET.SubElement(element, "mimic", joint=leader, multiplier=multiplier, offset=offset)
    return ET.tostring(xml, encoding="unicode")


def _rpy(rotation):
    """Angles that stay exact at a pitch of 90 degrees: whatever the yaw, the rest is a pitch and a roll."""
    yaw = np.arctan2(rotation[1, 0], rotation[0, 0])
    rest = pin.rpy.rotate("z", -yaw) @ rotation
    return np.arctan2(-rest[1, 2], rest[1, 1]), np.arctan2(-rest[2, 0], rest[0, 0]), yaw
