"""Damages sample files, and sees that each either works or raises a `PoiseError`.

`python tests/fuzzing.py 120 urdf gcode` gives each of those readers 120 CPU seconds, and prints the faults.
"""

import contextlib
import io
import itertools
import random
import re
import signal
import struct
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

import poise
from poise.cli import main

_PAGES = "".join(page.read_text() for page in sorted((Path(__file__).parents[1] / "docs").glob("*.md")))
_NUMBERS = [0, -0.0, -1, 1, 2, 0.5, 1e-7, 1e-30, 1e-200, 5e-324, 1e6, 1e9, -1e9, 1e15, 1e30, 1e200, 1.7e308]
_NUMBERS += [-1.7e308, "1e999", "nan", "inf", "-inf", ".nan", ".inf", "NaN", "Infinity", 999999999, 2**32]
_NUMBERS += [-999999999, "0.000000000001", "0x10", "1_0", "1,5", "1:30", "٣", "²", "2001-02-30", "pi/0"]
_NUMBERS += ["9" * 30, "9" * 400, "9" * 5000, "0." + "0" * 320 + "1"]
_VALUES = ["", "null", "true", "[]", "{}", "[[1]]", "[1]", "{a: 1}", '""', "x", ".", "/", "*a", "&a [*a]"]
_VALUES += ["\0", "é", "!!binary aa", "!!set {a}", "!!int x", "{[1]: 2}", '"\\0"', '"\\ud800"', "x" * 300]
_VALUES += ["~x", "[" * 2000]
#: A number, a word, a group, and a key's value.
_PIECES = [r"[-+]?\d+\.?\d*(?:e-?\d+)?", r"[A-Za-z_]+", r"\[[^][]*]|{[^{}]*}|<[^<>]*>", r"(?m)(?<=: ).*$"]


def _samples():
    """The manual's files (of two with one name, the first), those of tests/samples, and a binary STL."""
    shown = reversed(re.findall(r'(?s)```\w+ title="([\w.]+)"\n(.*?)```', _PAGES))
    corners = itertools.combinations(np.vstack([np.zeros(3), np.eye(3) / 10]), 3)
    facets = b"".join(struct.pack("<12x9f2x", *np.ravel(three)) for three in corners)
    np.save(points := io.BytesIO(), np.eye(4, 3))
    return {
        "points.npy": points.getvalue(),
        **{name: text.encode() for name, text in shown},
        **{file.name: file.read_bytes() for file in (Path(__file__).parent / "samples").iterdir()},
        "binary.stl": struct.pack("<80xI", 4) + facets,
    }


def _use_robot(robot, scene=None):
    q = np.clip(0.1, robot.lower, robot.upper)
    assert np.isfinite(robot.fk(q)).all()
    poise.collides(robot, q, scene)


def _use_path(file):
    path = poise.load_toolpath(file, rotary="table-ac", coordinates="tip")
    assert np.isfinite(path.positions).all() and np.allclose(np.linalg.norm(path.axes, axis=1), 1)


def _use_job(file):
    job = poise.load_job(file)
    _use_robot(job.robot, job.options.get("scene"))
    if (plan := job.plan()).ok:
        job.save(plan)
    return plan


def _use_hexapod(file):
    hexapod = poise.load_stewart(file)
    hexapod.solve_fk(hexapod.leg_lengths(hexapod.home))


def _use_plan(file):
    plan = poise.load_plan(file)
    for suffix in (".csv", ".json", ".script", ".src", ".mod", ".ls"):
        with contextlib.suppress(poise.PoiseError):
            poise.save_plan(plan, file.with_name("out" + suffix))


def _command(*words):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        if main([str(word) for word in words]) == 2:
            raise poise.PoiseError("refused")


def _robot(file):
    _use_robot(poise.load_robot(file))


def _scene(file):
    _use_robot(poise.load_robot("ur5"), poise.load_scene(file))


def _mesh(file):
    _use_robot(poise.load_robot("ur5"), poise.Scene([poise.Mesh(file, units="m", up="z")]))


#: For each reader, its samples and what to do with one.
READERS = {
    "urdf": ("arm.urdf hand.urdf", _robot),
    "srdf": ("hand.srdf", lambda file: _use_robot(poise.load_robot(file.with_name("hand.urdf"), srdf=file))),
    "dh": ("arm.csv scara.yaml", _robot),
    "scene": ("cell.yaml fixture.yaml planning_scene.yaml moveit.yaml", _scene),
    "job": ("job.yaml options.yaml", _use_job),
    "gcode": ("slot.ngc part.nc", _use_path),
    "apt": ("part.apt", _use_path),
    "csv-path": ("edge.csv frames.csv", _use_path),
    "targets": ("targets.csv", lambda file: _command("ik", "ur5", "--targets", file, "--json")),
    "deflections": ("loads.csv", lambda file: _command("identify", "sr20a", file)),
    "hexapod": ("rig.yaml rig.csv", _use_hexapod),
    "log": ("feedback.csv", lambda file: _command("stewart", file.with_name("rig.yaml"), "--log", file)),
    "mesh": ("text.stl binary.stl corner.obj", _mesh),
    "cloud": (
        "points.ply points.npy",
        lambda file: _use_robot(poise.load_robot("ur5"), poise.Scene([poise.PointCloud(file, units="m")])),
    ),
    "plan": ("plan.json", _use_plan),
}


def damage(data, rng):
    """The bytes with one fault: in a number, a word, a group, a line, or anywhere."""
    text, kind = data.decode("utf-8", "surrogateescape"), rng.randrange(12)
    if kind < 8 and (pieces := list(re.finditer(_PIECES[max(kind - 4, 0)], text))):
        piece, depth = rng.choice(pieces), rng.choice([1, 40, 2000])
        nested = rng.choice(["[" * depth + piece[0] + "]" * depth, "<a>" * depth + piece[0] + "</a>" * depth])
        choices = [rng.choice(pieces)[0], rng.choice(_VALUES), rng.choice(_VALUES), nested, piece[0] * depth]
        new = str(rng.choice(_NUMBERS if kind < 4 else choices))
        return (text[: piece.start()] + new + text[piece.end() :]).encode("utf-8", "surrogateescape")
    if kind < 10:
        lines = data.split(b"\n")
        line = lines.pop(rng.randrange(len(lines)))
        lines.insert(rng.randrange(len(lines) + 1), b"\n".join([line] * rng.choice([0, 0, 1, 1, 2, 200])))
        return b"\n".join(lines)
    at = rng.randrange(len(data) + 1)
    return (
        data[:at]
        if kind == 10
        else data[:at] + rng.randbytes(rng.randrange(5)) + data[at + rng.randrange(5) :]
    )


def prepare(reader, folder):
    """Write the samples, and check that the reader takes its own undamaged."""
    for name, data in _samples().items():
        (folder / name).write_bytes(data)
    if reader == "plan":
        poise.save_plan(_use_job(folder / "job.yaml"), folder / "plan.json")
    names, use = READERS[reader]
    for name in names.split():
        use(folder / name)


def attempt(reader, folder, rng):
    """Whether a damaged sample could be used. It is left in the folder as `damaged.*`."""
    names, use = READERS[reader]
    sample = folder / rng.choice(names.split())
    data = sample.read_bytes()
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        data = damage(data, rng)[:500_000]
    (file := sample.with_stem("damaged")).write_bytes(data)
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            use(file)
    except poise.PoiseError:
        return False
    return True


def _too_long(_, frame):
    if not any(caller.f_code.co_name == "on_compiler_thread" for caller, _ in traceback.walk_stack(frame)):
        raise KeyboardInterrupt("over 5 CPU seconds")
    signal.setitimer(signal.ITIMER_PROF, 5)  # compiling is not the input's fault


def _campaign(reader, seconds):
    folder, faults, tried, usable = Path(tempfile.mkdtemp(prefix=f"fuzz-{reader}-")), set(), 0, 0
    prepare(reader, folder)
    rng, end = random.Random(), time.process_time() + seconds
    while time.process_time() < end:
        tried += 1
        signal.setitimer(signal.ITIMER_PROF, 5)
        try:
            usable += attempt(reader, folder, rng)
        except (Exception, KeyboardInterrupt) as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [f"{frame.filename}:{frame.lineno}" for frame in frames if "poise" in frame.filename][-2:]
            if (key := (type(error), *place)) not in faults:
                faults.add(key)
                file = max(folder.glob("damaged.*"), key=lambda file: file.stat().st_mtime_ns)
                print(file.rename(file.with_stem(f"fault-{tried}")), f"{error!r:.150}", *place, flush=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
    print(
        f"{reader}: {tried} inputs in {seconds} s, {usable} usable, {len(faults)} kinds of fault", flush=True
    )


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    signal.signal(signal.SIGPROF, _too_long)
    for chosen in sys.argv[2:] or READERS:
        _campaign(chosen, float(sys.argv[1]))
