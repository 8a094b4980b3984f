"""What all the legs of one move share."""

from typing import NamedTuple

from poise.collision.batch import Cell
from poise.model.checks import Floats
from poise.model.robot import Robot
from poise.model.scene import Scene
from poise.planning.moves.free_path import Search
from poise.planning.moves.resting import Resting


class MoveJob(NamedTuple):
    robot: Robot
    scene: Scene | None
    #: The robot in the scene, with any limits on tilt.
    cell: Cell
    #: None if the robot holds nothing that could rest on an obstacle.
    resting: Resting | None
    search: Search
    #: The tool's greatest speed (m/s) on a straight leg, which may be infinite.
    speed: float

    def rests_in(self, q: Floats) -> bool:
        return self.resting is not None and self.resting.rests_in(q)
