"""The `poise` command. Each command is a file that parses, calls the library and prints."""

import os
import sys
from collections.abc import Sequence

import cyclopts

from poise.cli.output import announcing_compilation, say
from poise.compute.compiling import is_compiling
from poise.errors import PoiseError

#: Each is the function of that name in the module of that name, imported only when it is needed.
COMMANDS = {
    "demo": "Watch a UR5 pick the nearest posture that clears an obstacle; or `demo mill`.",
    "info": "Show a robot's joints, limits and collision checks.",
    "fk": "Joints to pose.",
    "ik": "Pose to joints: collision-free, with the least travel.",
    "plan": "A CAM file to the stiffest robot program, from a job file.",
    "move": "A timed, collision-free move between two postures or poses.",
    "place": "Find where a job's workpiece is cut most stiffly.",
    "reach": "Map where the tool can go without collision, and how stiffly.",
    "identify": "Joint stiffness from measured deflections.",
    "stewart": "A Stewart platform: leg lengths to pose, and back.",
    "study": "Run a published experiment again: avoidance, stiffness or stewart.",
    "view": "A live 3D page: drag a target, play a plan, or step through assembly modes.",
    "compile": "Compile the kernels ahead of time.",
}

#: Exit codes. The last two are the shell's: 128 plus the number of SIGINT or SIGPIPE.
BAD_INPUT = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit code: 0 solved, 1 no solution, 2 bad input."""
    try:
        with announcing_compilation():
            code = _app()(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (PoiseError, cyclopts.CycloptsError) as error:
        say(f"error: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        say("Interrupted.")
        if arguments is None and is_compiling():  # LLVM can't be stopped, and Python would wait for it
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again as it exits
        return PIPE_CLOSED
    return code or 0


def _app() -> cyclopts.App:
    app = cyclopts.App(
        name="poise",
        help="Poise picks a robot's best posture. Start with `poise demo`.",
        version=_version,
        default_parameter=cyclopts.Parameter(negative=(), consume_multiple=True),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"poise.cli.{name}:{name}", name=name, help=summary, sort_key=order)
    return app


def _version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return f"poise {version('poise')}"
    except PackageNotFoundError:
        return "poise (not installed)"
