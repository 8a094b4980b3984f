"""One plan after another."""

import dataclasses
from typing import Any

import numpy as np

from poise.errors import PoiseError
from poise.model.poses import inverse
from poise.model.toolpath import PER_POINT, Toolpath
from poise.planning.plan import Plan
from poise.planning.timing.limits import NAMES
from poise.planning.timing.trajectory import joined

#: How far (rad or m) the second plan may begin from where the first ends.
_GAP = 1e-9
#: Where both plans have a toolpath's point at the junction, the second's row comes this much later (s).
NEXT_ROW = 1e-7
_PER_ROW = ("q", "stiffness", "feed_share", "tips", "halts")


def one_after_another(first: Plan, second: Plan) -> Plan:
    """`first + second`. The robot comes to rest between them."""
    _check(first, second)
    assert first.trajectory and second.trajectory
    with_paths = [plan for plan in (first, second) if plan.path is not None]
    points = 0 if first.path is None else len(first.path)
    # Of the two rows at the junction, one is dropped unless each is a toolpath's point.
    ours, theirs = (slice(None), slice(1, None)) if second.path_index[0] < 0 else (slice(None), slice(None))
    ours = slice(-1) if second.path_index[0] >= 0 > first.path_index[-1] else ours

    def column(own: Any, other: Any) -> Any:
        return np.concatenate([own[ours], other[theirs]])

    time = column(first.time, first.duration + second.time)
    rows = len(time) - len(second.time)
    if first.path_index[-1] >= 0 <= second.path_index[0]:
        time[rows] += NEXT_ROW
    moves = [
        move._replace(
            point=move.point + points,
            first_row=move.first_row + rows,
            last_row=move.last_row + rows,
            change_row=move.change_row + rows * (move.change_row >= 0),
        )
        for move in second.added_moves
    ]
    later = [
        each._replace(first_row=each.first_row + rows, last_row=each.last_row + rows)
        for each in second.stretches
    ]
    both: dict[str, Any] = {"path": _both_paths(first, second), "survey": None} if len(with_paths) > 1 else {}
    return dataclasses.replace(
        with_paths[0] if with_paths else first,
        **{name: column(getattr(first, name), getattr(second, name)) for name in _PER_ROW},
        **{name: np.maximum(getattr(first, name), getattr(second, name)) for name in NAMES},
        time=time,
        path_index=column(first.path_index, second.path_index + points * (second.path_index >= 0)),
        cutting=column(
            *(plan.cutting & (plan.path is not None or not with_paths) for plan in (first, second))
        ),
        blend=min(first.blend, second.blend),
        assumed=tuple(dict.fromkeys((*first.assumed, *second.assumed))),
        stretches=(*first.stretches, *later) if first.stretches and second.stretches else (),
        program=None,
        goal_index=second.goal_index,
        notes=(*first.notes, *second.notes),
        added_moves=(*first.added_moves, *moves),
        trajectory=joined([first.trajectory, second.trajectory]),
        **both,
    )


def _check(first: Plan, second: Plan) -> None:
    for name, plan in (("first", first), ("second", second)):
        if not plan.ok:
            raise PoiseError(f"The plans can't be joined, since the {name} failed: {plan.reason}")
        if plan.trajectory is None:
            raise PoiseError(
                f"The {name} plan is from a file of version 1, and is not smooth. Plan it again."
            )
    if first.joint_names != second.joint_names:
        raise PoiseError(f"The plans move different joints: {first.joint_names} and {second.joint_names}.")
    if (gaps := np.abs(second.q[0] - first.q[-1])).max() > _GAP:
        raise PoiseError(
            f"The second plan must begin where the first ends, but {first.joint_names[gaps.argmax()]} "
            f"differs by "
            f"{gaps.max():.3g}. Plan it from `first.q[-1]`, or put a move between them."
        )
    if first.path and second.path and first.carrier != second.carrier:
        raise PoiseError(
            "The plans have their workpieces on different carriers, so they can't share a frame."
        )
    if (
        first.path
        and second.path
        and len({first.path.loaded_tools[-1], second.path.loaded_tools[0]} - {0}) > 1
    ):
        raise PoiseError(
            "The plans use different tools, and nothing has checked a change between them. Plan one toolpath "
            "that has both."
        )


def _both_paths(first: Plan, second: Plan) -> Toolpath:
    """Both toolpaths in the first's frame, with a rapid to the second."""
    assert first.placement is not None and second.placement is not None
    T_first_second = inverse(first.placement) @ second.placement
    ours, theirs = ({name: getattr(plan.path, name) for name in PER_POINT} for plan in (first, second))
    if ours["x_axes"] is None or theirs["x_axes"] is None:
        del ours["x_axes"], theirs["x_axes"]
    theirs |= {
        name: theirs[name] @ T_first_second[:3, :3].T
        for name in theirs.keys() & {"positions", "axes", "x_axes"}
    }
    theirs["positions"] = theirs["positions"] + T_first_second[:3, 3]
    theirs["rapid"] = np.r_[True, theirs["rapid"][1:]]
    theirs["tool"] = np.where(second.path.loaded_tools > 0, second.path.loaded_tools, ours["tool"][-1])
    columns: dict[str, Any] = {name: np.concatenate([ours[name], theirs[name]]) for name in ours}
    cutters = tuple(dict.fromkeys((*first.path.cutters, *second.path.cutters)))
    return Toolpath(
        **columns,
        cutters=cutters,
        source=first.path.source if first.path.source == second.path.source else None,
    )
