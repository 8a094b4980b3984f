"""Writes a plan as a program's files: one, or a main program and parts that a controller can load."""

import itertools
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from poise.errors import PoiseError
from poise.formats.programs.axes import ARM_AXES, Axes
from poise.formats.programs.conventions import Conventions
from poise.formats.programs.instructions import Setup
from poise.formats.programs.listing import PART_MARK, Listing
from poise.formats.programs.options import ProgramOptions, checked_code, checked_frames, checked_loads
from poise.formats.programs.post import Post
from poise.planning.plan import Plan
from poise.planning.programs.compile import program_of

_LONGEST_STEM = 19


def program_files(
    plan: Plan, post: type[Post], axes: Axes, options: ProgramOptions, path: Path, *, signed: bool
) -> dict[Path, Sequence[str]]:
    """Each file's lines, those of the main program first. The parts lie beside it."""
    program = program_of(plan, tuple(sorted(axes.order[ARM_AXES:])))
    conventions = Conventions(post, program.kinematics, axes, coupled=options.coupled, signed=signed)
    work = None
    if (placement := program.work_frame(plan.placement)) is not None:
        work = conventions.work_frame(placement, at_rest=post.targets_at_rest)
    frames, code = checked_frames(post, options.frames), checked_code(options.code)
    tools = program.kinematics.tools.values() if program.kinematics else ()
    if not isinstance(frames.get("tool", {}), dict) and len({tool.pose.tobytes() for tool in tools}) > 1:
        raise PoiseError(
            "the tools differ in their points, so frames must give a `tool` for each tool number."
        )
    writer = post(Setup(work, conventions.anchor, axes.prismatic, conventions.on_positioner, frames, code))
    loads = checked_loads(plan.load if options.load is None else options.load)
    listing = Listing(plan, program, conventions, post, loads)
    (_, main), *parts = _files(listing, writer, path.stem, options.max_lines or post.max_lines)
    return {path: main} | {path.with_name(name + path.suffix): lines for name, lines in parts}


def older_parts(post: type[Post], path: Path, count: int) -> Iterator[Path]:
    """The parts beyond a count that an earlier export of this program left."""
    for number in itertools.count(count + 1):
        part = path.with_name(_part_name(post, path.stem, number) + path.suffix)
        if not part.is_file() or PART_MARK.encode() not in part.read_bytes():
            return
        yield part


def _part_name(post: type[Post], stem: str, number: int) -> str:
    """A name that had to be changed gets a checksum, so that two programs don't share their parts."""
    name = post.program_name(stem)
    if name.lower() != stem.lower() or len(name) > _LONGEST_STEM:
        name = f"{name[: _LONGEST_STEM - 7]}_{zlib.crc32(os.fsencode(stem)) % 16**6:06X}"
    return f"{name}_{number}"


def _files(listing: Listing, post: Post, stem: str, max_lines: int) -> list[tuple[str, Sequence[str]]]:
    """Each file's name and lines: the whole program, or a main program and then its parts.

    A part ends as late as fits, at a target that is out of the cut if it has one.
    """
    name, count = post.program_name(stem), len(listing.q) - 1
    if name.lower() != stem.lower():
        listing.remarks.append(
            f"If the controller wants the file to have the name of its program, call it {name}."
        )
    if (
        count < max_lines
        and len(lines := list(post.part(name, listing.part(0, count), alone=True))) <= max_lines
    ):
        return [(name, lines)]
    parts, first, size = list[tuple[str, Sequence[str]]](), 0, max_lines
    while first < count or not parts:
        own, size = _part_name(type(post), stem, len(parts) + 1), min(2 * size, max_lines)
        while True:
            last = count if first + size >= count else listing.end_of_part(first, first + size)
            if len(lines := list(post.part(own, listing.part(first, last), alone=False))) <= max_lines:
                break
            if last - first <= 1:
                raise PoiseError(
                    f"max_lines is {max_lines}, and a part with one move has {len(lines)} lines."
                )
            size = max(min(int((last - first) * max_lines / len(lines) * 0.98), last - first - 1), 1)
        parts.append((own, lines))
        first = last
    return [(name, list(post.main(name, [own for own, _ in parts], listing.preface()))), *parts]
