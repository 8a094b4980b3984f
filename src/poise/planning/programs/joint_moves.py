"""A free move as the fewest joint moves whose lines and blends are proven free."""

from typing import Any

import numpy as np

from poise.collision.continuous import CONTACT, NO_TUBES, line_contacts
from poise.model.checks import Floats
from poise.planning.moves.endpoints import end_gaps
from poise.planning.moves.free_path import proof_for_gap
from poise.planning.plan import Plan
from poise.planning.programs.program import Moves
from poise.planning.programs.stretches import FreeStretch
from poise.planning.toolpaths.work_cell import has_pairs

#: The shares of its two moves that a blend may take, in the order in which they are tried.
_BLEND_SHARES = (0.4, 0.2, 0.1, 0.05, 0.02)
#: At most so many rows are tried as corners, evenly spread, unless a line between them is not free.
_MAX_CORNERS = 60
_SAMPLES = np.linspace(0, 1, 51)[:, None]


def joint_moves(plan: Plan, stretch: FreeStretch) -> Moves:
    rows = np.arange(stretch.first_row, stretch.last_row + 1)
    q = plan.q[rows]
    stops = sorted({0, len(q) - 1, *(int(np.abs(q - via).max(axis=1).argmin()) for via in stretch.via)})
    corners = [0]
    for stop in stops[1:]:
        corners += [corners[-1] + step for step in _fewest_corners(stretch, q[corners[-1] : stop + 1])]
    blends = [
        0.0 if here in stops else _blend(stretch, q[[before, here, after]])
        for before, here, after in zip(corners, corners[1:], [*corners[2:], corners[-1]], strict=False)
    ]
    ends, none = rows[corners], np.zeros(len(blends))
    return Moves(ends[1:], none > 0, np.diff(plan.time[ends]), none > 0, none, np.array(blends, float), none)


def _fewest_corners(stretch: FreeStretch, q: Floats) -> list[int]:
    """A breadth-first search over some of the rows, and if that finds no way, over all."""
    for tried in (np.unique(np.linspace(0, len(q) - 1, _MAX_CORNERS).astype(int)), np.arange(len(q))):
        parents, frontier = {0: 0}, [0]
        while frontier and len(q) - 1 not in parents:
            reached = []
            for row in frontier[::-1]:
                ahead = np.array(
                    [other for other in tried[tried > row].tolist() if other not in parents], int
                )
                reached += (found := ahead[_are_lines_valid(stretch, q, row, ahead)].tolist())
                parents |= dict.fromkeys(found, row)
                if len(q) - 1 in parents:
                    break
            frontier = sorted(reached)
        if len(q) - 1 in parents:
            break
    corners = [len(q) - 1]
    while parents[corners[-1]]:
        corners.append(parents[corners[-1]])
    return corners[::-1]


def _are_lines_valid(stretch: FreeStretch, q: Floats, row: int, ahead: Any) -> Any:
    """The line to the next row is valid by the plan's own promise."""
    starts = np.tile(q[row], (len(ahead), 1))
    valid = _are_free(stretch, starts, q[ahead], NO_TUBES) if len(ahead) else ahead > 0
    for index, end in enumerate(ahead) if stretch.tolerance < np.inf else ():
        offsets, line = q[row : end + 1] - q[row], q[end] - q[row]
        shares = (offsets @ line / (line @ line + 1e-300)).clip(0, 1)
        valid[index] &= np.abs(offsets - shares[:, None] * line).max() <= stretch.tolerance
    return valid | (ahead == row + 1)


def _are_free(stretch: FreeStretch, starts: Floats, ends: Floats, tubes: Floats) -> Any:
    free = np.ones(len(ends), bool)
    for cell in filter(has_pairs, stretch.cells):
        gap = float(end_gaps(cell, starts[:1])[0])
        proof = proof_for_gap(gap) if gap > 4 * CONTACT.slack else CONTACT._replace(resolution=1.0)
        free &= np.isnan(line_contacts(cell, starts, ends, proof, tubes))
    return free


def _blend(stretch: FreeStretch, corner: Floats) -> float:
    """The widest radius whose blend is free.

    A blend lies in the triangle between the corner and the two postures at which the tool crosses that
    radius. Lines across it, each with a tube that reaches the next, cover the triangle.
    """
    before, here, after = corner
    tips = [
        stretch.robot.fk(here + _SAMPLES * (end - here)).reshape(len(_SAMPLES), -1, 4, 4)[:, 0, :3, 3]
        for end in (before, after)
    ]
    distances = np.array([np.linalg.norm(each - each[0], axis=1) for each in tips])
    for share in _BLEND_SHARES:
        starts, ends = (here + share * _SAMPLES * (end - here) for end in (before, after))
        widths = share * _SAMPLES[1] / 2 * np.maximum(np.abs(before - here), np.abs(after - here))
        if _are_free(stretch, starts, ends, np.tile(widths, (len(starts), 1))).all():
            return 0.9 * float(distances[:, _SAMPLES[:, 0] >= share].min())
    return 0.0
