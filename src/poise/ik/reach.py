"""A close bound on an arm's reach, which dismisses a far pose without a search."""

import math
from typing import Any

from poise.compute.vectors import Vec, locate, norm, place, sub

_SWEEPS = 6


def wrist_reach(stages: Any, tool: Any) -> tuple[Vec, Vec, float]:
    """A point on the first axis in the base frame, one on the last in the tool's, and the most between them.

    No turn changes the length of a string through a point on each axis, so any such string is a bound. It is
    drawn taut by moving each point along its axis in turn. A slide has no such bound.
    """
    origins, heights = stages["origin"].tolist(), [0.0] * len(stages)

    def neighbours(index: int) -> list[Vec]:
        """The points before and after one, in its own frame."""
        before = [locate(origins[index], (0.0, 0.0, heights[index - 1]))] if index else []
        return before + [
            place(origins[k], (0.0, 0.0, heights[k])) for k in range(index + 1, len(origins))[:1]
        ]

    for index in [*range(len(stages))] * _SWEEPS * (len(stages) > 1):
        a, b = (points := neighbours(index))[0], points[-1]
        from_a, from_b = math.hypot(*a[:2]) + 1e-12, math.hypot(*b[:2]) + 1e-12
        heights[index] = a[2] + (b[2] - a[2]) * from_a / (from_a + from_b)
    length = sum(
        norm(sub(neighbours(index)[0], (0.0, 0.0, heights[index]))) for index in range(1, len(stages))
    )
    ends = place(origins[0], (0.0, 0.0, heights[0])), locate(tool.tolist(), (0.0, 0.0, heights[-1]))
    return *ends, math.inf if stages["prismatic"].any() else length
