"""The language of kernels: mathematics written once, for SIMD lanes, CPU scalars and CUDA threads.

A `Real` is one float, or `WIDTH` of them in a vector register. Arithmetic, comparisons, `abs`, `min`,
`max` and `math.sqrt` work on both, and a comparison gives a `Mask`. Where lanes may disagree, `where`
takes the place of `if`. The functions below are the primitives as one lane sees them; `cpu/` gives
them their vector meaning.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

WIDTH = 8

Real: TypeAlias = Any
Mask: TypeAlias = Any
#: A flat run of values: a contiguous array, or scratch with a `Real` in each place. Indices and slice
#: bounds are never negative.
Span: TypeAlias = Any
#: One element of a span of records, whose fields are read as attributes.
Row: TypeAlias = Any

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value")

#: Every function that kernels may call, and whether it is inlined into its callers.
SHARED: dict[Callable[..., Any], bool] = {}
#: Those of them that are `linked`, each with its feature.
LINKED: dict[Callable[..., Any], str] = {}


def shared(function: Function) -> Function:
    """Let kernels call this short function. It stays a plain Python function too."""
    SHARED[function] = True
    return function


def subroutine(function: Function) -> Function:
    """Like `shared`, for a function so long that a copy in each caller would slow compilation."""
    SHARED[function] = False
    return function


def linked(feature: str = "") -> Callable[[Function], Function]:
    """Like `subroutine`, for a function so large that it is compiled once, and all CPU kernels call that.

    With a `feature`, it is compiled only once `require` has named that, and may not be called before. It must
    then return one real.
    """

    def decorate(function: Function) -> Function:
        LINKED[function] = feature
        return subroutine(function)

    return decorate


def where(mask: Mask, chosen: Value, otherwise: Value) -> Value:
    """Choose lane by lane, between reals or nested tuples of them."""
    return chosen if mask else otherwise


def negate(mask: Mask) -> Mask:
    """The lanes that the mask leaves out."""
    return not mask


def any_lane(mask: Mask) -> bool:
    """Whether the mask holds in some lane."""
    return mask


def rint(x: Real) -> Real:
    """The nearest whole number, halves going to the even one."""
    return (x + 6755399441055744.0) - 6755399441055744.0  # 1.5 * 2**52 leaves no bits for a fraction


def like(model: Real, constant: Value) -> Value:
    """A float, or nested tuples of floats, in as many lanes as the model has."""
    return constant


def width(model: Real) -> int:
    """The number of lanes."""
    return 1


def pick(value: Value, lane: int) -> Value:
    """One lane of a real, a mask or nested tuples of them."""
    return value


def put(value: Value, lane: int, part: Value) -> Value:
    """The value with one lane replaced."""
    return part


def load_lanes(model: Real, span: Span, first: int) -> Real:
    """As many floats of a span as the model has lanes, from the first on."""
    return span[first]


def gather(span: Span, indices: Real) -> Real:
    """The number at each lane's index, which is whole and within the span."""
    return float(span[int(indices)])


def local_floats(count: int) -> Span:
    """Room for a constant number of scalars, such as a tree walk's stack, until the caller returns."""
    return [0.0] * count


PRIMITIVES = (where, negate, any_lane, rint, like, width, pick, put, load_lanes, gather)
