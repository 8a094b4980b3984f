"""Poise picks a robot's best posture."""

from poise import swarm
from poise.collision.point_cloud import PointCloud
from poise.collision.queries import clearance, collides
from poise.errors import PoiseError
from poise.formats.deflections import load_deflections
from poise.formats.hexapods.load import load_stewart
from poise.formats.jobs.job import Job, load_job
from poise.formats.plans.plan_json import load_plan
from poise.formats.plans.save import save_plan
from poise.formats.programs.post import Post
from poise.formats.reach import load_reach_map, save_reach_map
from poise.formats.robots.load import load_robot
from poise.formats.scenes.load import load_scene
from poise.formats.toolpaths.load import load_toolpath
from poise.ik.all_ik import all_ik
from poise.ik.result import IKResult
from poise.ik.solve import solve_ik
from poise.model.load import Load
from poise.model.mesh import Mesh
from poise.model.poses import pose
from poise.model.robot import Robot
from poise.model.scene import Scene
from poise.model.shapes import Box, Capsule, Cylinder, Sphere
from poise.model.toolpath import Toolpath
from poise.planning.moves.move import plan_move
from poise.planning.placement.place import place_workpiece
from poise.planning.placement.result import Placement
from poise.planning.plan import Plan
from poise.planning.reach.reach_map import reach_map
from poise.planning.reach.result import ReachMap
from poise.planning.servo.servo import Servo
from poise.planning.toolpaths.plan_path import plan_path
from poise.precompile import compile
from poise.stewart.modes import Modes
from poise.stewart.platform import Stewart
from poise.stewart.result import FKResult
from poise.stiffness.identify import identify_stiffness
from poise.stiffness.queries import deflection, tip_compliance, tip_stiffness
from poise.view.show import show

__all__ = [
    "Box",
    "Capsule",
    "Cylinder",
    "FKResult",
    "IKResult",
    "Job",
    "Load",
    "Mesh",
    "Modes",
    "Placement",
    "Plan",
    "PointCloud",
    "PoiseError",
    "Post",
    "ReachMap",
    "Robot",
    "Scene",
    "Servo",
    "Sphere",
    "Stewart",
    "Toolpath",
    "all_ik",
    "clearance",
    "collides",
    "compile",
    "deflection",
    "identify_stiffness",
    "load_deflections",
    "load_job",
    "load_plan",
    "load_reach_map",
    "load_robot",
    "load_scene",
    "load_stewart",
    "load_toolpath",
    "place_workpiece",
    "plan_move",
    "plan_path",
    "pose",
    "reach_map",
    "save_plan",
    "save_reach_map",
    "show",
    "solve_ik",
    "swarm",
    "tip_compliance",
    "tip_stiffness",
]
