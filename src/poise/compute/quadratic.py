"""A small quadratic program: bounds that must hold, and inequalities that may be passed at a high price.

    minimise  x.T A x / 2 - b.T x + PRICE / 2 * sum(max(floor_i - g_i.T x, 0) ** 2)   for lower <= x <= upper

So it always has an answer. The active-set method stays within the bounds and only goes downhill, so it may be
cut short.
"""

from typing import NamedTuple

from poise.compute.driver import float_scratch, int_scratch
from poise.compute.lanes import Span, shared, subroutine

PRICE = 1e5
_MAX_STEPS = 40


class Quadratic(NamedTuple):
    #: (n, n), positive-definite.
    A: Span
    b: Span
    lower: Span
    upper: Span


class Inequalities(NamedTuple):
    #: (m, n), and (m,).
    gradients: Span
    floors: Span


@shared
def inner(a: Span, b: Span) -> float:
    """The product of two vectors, as long as the second."""
    total = 0.0
    for j in range(len(b)):
        total += a[j] * b[j]
    return total


@subroutine
def minimise(problem: Quadratic, inequalities: Inequalities, x: Span) -> bool:
    """Go from x to the minimum. Returns whether some inequality binds there."""
    n, (gradients, floors) = len(x), inequalities
    matrix, step, active = float_scratch(n * n), float_scratch(n), int_scratch(n + len(floors))
    for j in range(n):
        x[j] = min(max(x[j], problem.lower[j]), problem.upper[j])
        active[j] = problem.lower[j] == problem.upper[j]
    for i in range(len(floors)):
        active[n + i] = inner(gradients[i * n :], x) < floors[i]
    for _ in range(_MAX_STEPS):
        _newton_step(problem, inequalities, active, x, matrix, step)
        share, changed = _first_change(problem, inequalities, active, x, step)
        for j in range(n):
            x[j] = min(max(x[j] + share * step[j], problem.lower[j]), problem.upper[j])
        if changed < 0:
            changed = _bound_to_release(problem, inequalities, active, x)
        if changed < 0:
            break
        active[changed] = not active[changed]
    binds = False
    for i in range(len(floors)):
        binds |= active[n + i] != 0
    return binds


@shared
def _downhill(problem: Quadratic, inequalities: Inequalities, active: Span, x: Span, out: Span) -> None:
    """Minus the gradient of the cost."""
    n, (gradients, floors) = len(x), inequalities
    for j in range(n):
        out[j] = problem.b[j] - inner(problem.A[j * n :], x)
    for i in range(len(floors)):
        force = PRICE * (floors[i] - inner(gradients[i * n :], x))
        for j in range(n if active[n + i] else 0):
            out[j] += force * gradients[i * n + j]


@subroutine
def _newton_step(
    problem: Quadratic, inequalities: Inequalities, active: Span, x: Span, matrix: Span, step: Span
) -> None:
    """The step to the minimum at which the active bounds hold and the active inequalities are priced."""
    n, gradients = len(x), inequalities.gradients
    _downhill(problem, inequalities, active, x, step)
    for j in range(n):
        step[j] = 0.0 if active[j] else step[j]
        for k in range(j + 1):
            entry = problem.A[j * n + k]
            for i in range(len(inequalities.floors)):
                entry += PRICE * active[n + i] * gradients[i * n + j] * gradients[i * n + k]
            matrix[j * n + k] = 1.0 * (j == k) if active[j] or active[k] else entry
    _solve(matrix, step)


@shared
def _solve(matrix: Span, x: Span) -> None:
    """By L D L.T in place, from the lower triangle. The diagonal takes 1 / D, and the upper triangle L.T."""
    n = len(x)
    for j in range(n):
        for k in range(j + 1):
            entry = matrix[j * n + k]
            for m in range(k):
                entry -= matrix[j * n + m] * matrix[m * n + k]
            if k < j:
                matrix[j * n + k], matrix[k * n + j] = entry, entry * matrix[k * n + k]
                x[j] -= matrix[k * n + j] * x[k]
            else:
                matrix[j * n + j] = 1.0 / max(entry, 1e-15 * matrix[j * n + j])
    for j in range(n - 1, -1, -1):
        x[j] = x[j] * matrix[j * n + j] - inner(matrix[j * n + j + 1 :], x[j + 1 :])


@shared
def _first_change(
    problem: Quadratic, inequalities: Inequalities, active: Span, x: Span, step: Span
) -> tuple[float, int]:
    """The share of a step at which it first meets a bound or an inequality, and which; or 1 and -1."""
    n, share, changed = len(x), 1.0, -1
    for j in range(n):
        room = (problem.upper[j] if step[j] > 0.0 else problem.lower[j]) - x[j]
        if abs(room) < share * abs(step[j]):
            share, changed = abs(room / step[j]), j
    for i in range(len(inequalities.floors)):
        gradient, sense = inequalities.gradients[i * n :], -1.0 if active[n + i] else 1.0
        room, rate = (
            max(sense * (inner(gradient, x) - inequalities.floors[i]), 0.0),
            -sense * inner(gradient, step),
        )
        if room < share * rate:
            share, changed = room / rate, n + i
    return share, changed


@subroutine
def _bound_to_release(problem: Quadratic, inequalities: Inequalities, active: Span, x: Span) -> int:
    """The active bound from which the cost falls most steeply, or -1."""
    downhill, steepest, chosen = float_scratch(len(x)), 0.0, -1
    _downhill(problem, inequalities, active, x, downhill)
    for j in range(len(x)):
        inwards = downhill[j] if x[j] - problem.lower[j] < problem.upper[j] - x[j] else -downhill[j]
        if active[j] and problem.lower[j] < problem.upper[j] and inwards > steepest:
            steepest, chosen = inwards, j
    return chosen
