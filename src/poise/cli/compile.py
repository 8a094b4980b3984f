"""`poise compile`."""

import time

from poise import precompile
from poise.cli.output import show


def compile(*parts: str) -> int:
    """Compile the kernels now and keep them on disk, as when building an image.

    Args:
        parts: Any of ik, moves, servo, machining, stewart and swarm. All by default.
    """
    began = time.perf_counter()
    precompile.compile(*parts)
    show(
        f"The kernels for {', '.join(parts or precompile.PARTS)} are ready, after "
        f"{time.perf_counter() - began:.0f} s."
    )
    return 0
