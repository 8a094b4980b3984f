"""A plan as JSON, in metres, radians, newtons and seconds, and back."""

import dataclasses
import json
from typing import Any, TextIO

import numpy as np

from poise.errors import PoiseError
from poise.formats.files import read_text
from poise.formats.plans.program_json import program_fields, program_from
from poise.formats.plans.samples import Samples
from poise.model.checks import Floats, finite, number, per_joint
from poise.model.files import MEGABYTE, PathLike, as_path, error_at
from poise.model.load import Load
from poise.model.poses import one_pose
from poise.model.toolpath import Toolpath
from poise.planning.plan import AddedMove, Plan
from poise.planning.programs.compile import program_of, usual_external
from poise.planning.timing.limits import NAMES
from poise.planning.timing.spline import Spline
from poise.planning.timing.trajectory import Trajectory

FORMAT, VERSION = "poise-plan", 2
LARGEST_FILE = 1000 * MEGABYTE

_SLOWEST = 1e-9
#: How far (rad or m) a row may be from the trajectory.
_OFF_CURVE = 1e-6
_UNSAVED = ("ok", "reason", "failed_at", "survey", "stretches", "program")
_PER_ROW = {"time": float, "stiffness": float, "path_index": np.int64, "cutting": bool, "feed_share": float}


def plain(values: Any) -> Any:
    """An array as nested lists, with None for NaN and infinity, which JSON lacks."""
    array = np.asarray(values)
    known = np.isfinite(array)
    return (array if known.all() else np.where(known, array.astype(object), np.array(None))).tolist()


def write_plan(file: TextIO, plan: Plan, samples: Samples | None = None) -> None:
    content = {"format": FORMAT, "version": VERSION, **_fields(plan)}
    if plan.trajectory is not None:
        _, content["velocity"], content["acceleration"] = plan.sample(plan.time)
        path, law, lower, upper = plan.trajectory
        content["trajectory"] = {"path": path._asdict(), "law": law._asdict(), "lower": lower, "upper": upper}
    if (plan.program or plan.stretches) and (external := usual_external(plan)) is not None:
        content["program"] = program_fields(program_of(plan, external))
    if samples is not None:
        content["samples"] = {"time": samples.time, **plan.sample(samples.plan_time)._asdict()}
    content["added_moves"] = [move._asdict() for move in plan.added_moves]
    file.write(json.dumps(content, default=_encode, allow_nan=False) + "\n")


def load_plan(path: PathLike) -> Plan:
    """The plan, with its toolpath, in a JSON file that `save_plan` wrote. Its motion is not checked again."""
    source = as_path(path, "The plan's file")
    text = read_text(source, LARGEST_FILE)
    try:
        return _plan_from(json.loads(text))
    except json.JSONDecodeError as error:
        cause = f"this is not a plan in JSON, the only format that can be loaded again: {error.msg}."
        raise error_at(source, error.lineno, cause) from None
    except PoiseError as error:
        raise error_at(source, None, str(error)) from None
    except KeyError as error:
        raise error_at(source, None, f"the plan lacks {error}.") from None
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise error_at(source, None, f"the plan is damaged: {error!s:.200}.") from None


def check_plan(plan: Any) -> None:
    """Refuse what must not reach a machine: a failed plan, or rows that don't fit together."""
    if not isinstance(plan, Plan):
        raise PoiseError(f"plan must be a Plan, as plan_path and plan_move give, not {plan!r:.80}.")
    if not plan.ok:
        raise PoiseError(f"A failed plan can't be saved. It failed because: {plan.reason}")
    q, joints = finite(plan.q, "q"), len(plan.joint_names)
    if q.ndim != 2 or not q.size or q.shape[1] != joints or len(plan.prismatic) != joints:
        raise PoiseError(f"q has shape {q.shape}, but the plan needs rows of {joints} joints.")
    for name in _PER_ROW:
        if np.shape(getattr(plan, name)) != (len(q),):
            raise PoiseError(f"{name} must have one value for each of the plan's {len(q)} rows.")
    for name, shape in (("tips", (len(q), 3)), ("halts", (len(q),))):
        if (column := getattr(plan, name)) is not None and np.shape(column) != shape:
            raise PoiseError(f"{name} must have shape {shape}, not {np.shape(column)}.")
    if (np.diff(finite(plan.time, "time", 1e9)) <= 0).any() or plan.time[0] < 0:
        raise PoiseError("time must increase from row to row, and not be negative.")
    if plan.path_index.min() < -1 or plan.path_index.max() >= (0 if plan.path is None else len(plan.path)):
        raise PoiseError("path_index names a point that the plan's toolpath lacks.")
    for name in NAMES:
        if (limits := getattr(plan, name)) is not None and np.min(limits) < _SLOWEST:
            raise PoiseError(f"{name} must be at least {_SLOWEST:g}, but holds {np.min(limits):g}.")
    if not all(_fits(move, plan) for move in plan.added_moves):
        raise PoiseError("added_moves names a row or a point that the plan lacks.")
    number(plan.blend, "blend", zero=True)
    if plan.trajectory is not None and not np.abs(plan.sample(plan.time).q - q).max() <= _OFF_CURVE:
        raise PoiseError("the rows' q and time are not samples of the plan's trajectory.")


def _fits(move: AddedMove, plan: Plan) -> bool:
    point, first, last, change = numbers = move.point, move.first_row, move.last_row, move.change_row
    if plan.path is None or not all(isinstance(value, int) for value in numbers):
        return False
    changes = point > 0 and first <= change < last
    return 0 <= point < len(plan.path) and 0 <= first <= last < len(plan.q) and (changes or change == -1)


def _fields(value: Plan | Toolpath | Load) -> dict[str, Any]:
    names = (field.name for field in dataclasses.fields(value) if field.init and field.name not in _UNSAVED)
    return {name: getattr(value, name) for name in names}


def _encode(value: Any) -> Any:
    return _fields(value) if isinstance(value, Toolpath | Load) else plain(value)


def _plan_from(content: Any) -> Plan:
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise PoiseError("this is not a plan that save_plan wrote.")
    if (version := content.pop("version")) not in (1, VERSION):
        raise PoiseError(
            f"it has version {version!r:.20}, and this Poise reads up to {VERSION}. Upgrade Poise."
        )
    for name, kind in {"q": float, **_PER_ROW}.items():
        content[name] = np.array(content[name], kind)
    content.setdefault("notes", [])
    if not isinstance(content.get("carrier"), str | None):
        raise PoiseError("carrier must be a link's name.")
    if type(content.setdefault("goal_index", -1 if content["path"] else 0)) is not int:
        raise PoiseError("goal_index must be a whole number.")
    for name, element in (("joint_names", str), ("prismatic", bool), ("assumed", str), ("notes", str)):
        if not isinstance(content[name], list) or not all(isinstance(one, element) for one in content[name]):
            raise PoiseError(f"{name} must be a list of {element.__name__}.")
        content[name] = tuple(content[name])
    "".join(content["joint_names"]).encode()  # JSON can escape half a character, which no file can hold
    for name in NAMES:
        if content.get(name) is not None:
            content[name] = per_joint(content[name], len(content["joint_names"]), name)
    if content["tips"] is not None:
        content["tips"] = finite(np.array(content["tips"], float), "tips")
    if content["halts"] is not None:
        content["halts"] = np.array(content["halts"], bool)
    if content["placement"] is not None:
        content["placement"] = one_pose(content["placement"], "placement")
    if (path := content["path"]) is not None:
        content["path"] = Toolpath(**{**path, "feed": np.array(path["feed"], float)})
    content["added_moves"] = tuple(AddedMove(**move) for move in content.get("added_moves", ()))
    for derived in ("velocity", "acceleration", "samples"):
        content.pop(derived, None)
    if content.get("trajectory") is not None:
        content["trajectory"] = _trajectory_from(content["trajectory"], len(content["joint_names"]))
    if content.get("load") is not None:
        content["load"] = Load(**content["load"])
    program = content.pop("program", None)
    plan = Plan(ok=True, reason="", stretches=(), **content)
    check_plan(plan)
    return plan if program is None else dataclasses.replace(plan, program=program_from(program, plan))


def _trajectory_from(content: Any, joints: int) -> Trajectory:
    def array(values: Any) -> Floats:
        return finite(np.array(values, float), "trajectory", 1e300)

    splines = []
    for name, size in (("path", joints), ("law", 1)):
        knots, derivatives = array(content[name]["knots"]), array(content[name]["derivatives"])
        if knots.ndim != 1 or derivatives.shape != (len(knots), 4, size) or (np.diff(knots) < 0).any():
            raise PoiseError(
                f"the trajectory's {name} needs rising knots, with 4 x {size} derivatives at each."
            )
        splines.append(Spline(knots, derivatives))
    lower, upper = array([content["lower"], content["upper"]]).reshape(2, joints)
    return Trajectory(splines[0], splines[1], lower, upper)
