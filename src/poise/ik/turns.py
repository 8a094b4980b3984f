"""Postures in the turn nearest to a start, for callers outside the kernels."""

import numpy as np

from poise.compute.lanes import Span
from poise.compute.trig import TURN
from poise.ik.joint_bounds import bounds_from_scratch, set_bounds
from poise.model.checks import Floats


def nearest_turns(joints: Span, postures: Floats, start: Floats) -> Floats:
    """Each joint in its in-limit turn nearest the start; or if it has none, nearest the limits."""
    bounds = bounds_from_scratch(np.empty(4 * len(joints)))
    set_bounds(joints, start, bounds)
    turned = postures - joints["turn"] * np.rint((postures - bounds.centre) * (1 / TURN))
    inside = turned.clip(joints["lower"], joints["upper"])
    return np.where(np.abs(inside - turned) < 1e-9, inside, turned)
