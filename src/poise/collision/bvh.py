"""The exact gap between two solids, one pair at a time.

A mesh is a tree of boxes, and a primitive a tree of one leaf. The walk splits the larger of two boxes, goes
first to the nearer child, and leaves out pairs that can't be nearer than the nearest two leaves so far.
"""

import math

from poise.collision.gjk import core_distance
from poise.collision.mesh_points import contains
from poise.collision.solids import CLOSED, COARSE, DEEPEST, WITNESS, Tree, Wanted, is_mesh, point_gap, widened
from poise.compute.lanes import Row, Span, linked, local_floats, shared, subroutine, where
from poise.compute.vectors import (
    IDENTITY,
    Frame,
    Vec,
    absolute,
    add,
    compose,
    dot,
    invert,
    place,
    relate,
    rotate,
    sub,
    unrotate,
)

#: The feature that the code for meshes belongs to.
MESHES = "meshes"
_STACK = 3 * (2 * DEEPEST + 2)


@shared
def exact_gap(a: Tree, b: Tree, T_b_a: Frame, wanted: Wanted) -> float:
    """The gap, where it lies between `near` and `far`; else some number on the same side of those."""
    if is_mesh(a.solid) or is_mesh(b.solid):
        return _mesh_gap(a, b, T_b_a, wanted)
    radii = a.solid.radius + b.solid.radius
    return core_distance(a.solid, b.solid, T_b_a, max(wanted.near, 0.0) + radii, wanted.far + radii) - radii


@linked(MESHES)
def _mesh_gap(a: Tree, b: Tree, T_b_a: Frame, wanted: Wanted) -> float:
    radii = radius_of(a) + radius_of(b)
    if _holds(b, a, T_b_a) or _holds(a, b, invert(T_b_a)):
        return -radii
    cores = widened(Wanted(max(wanted.near, 0.0), wanted.exact, wanted.far), radii)
    return nearest_leaves(a, b, T_b_a, cores)[0] - radii


@shared
def radius_of(tree: Tree) -> float:
    """That of the ball which sweeps its leaves."""
    return 0.0 if is_mesh(tree.solid) else tree.solid.radius


@shared
def leaf_frame(tree: Tree, index: int) -> Frame:
    return tree.nodes[index].frame if is_mesh(tree.solid) else IDENTITY


@shared
def node_of(tree: Tree, index: int) -> Row:
    return tree.nodes[index] if is_mesh(tree.solid) else tree.solid


@shared
def _is_leaf(tree: Tree, index: int) -> bool:
    return not is_mesh(tree.solid) or tree.nodes[index].link == 1


@shared
def _spread(tree: Tree, index: int) -> float:
    """About how much nearer a node's box may be than its content."""
    return tree.nodes[index].reach if is_mesh(tree.solid) else tree.solid.disc


@shared
def _seen_from(tree: Tree, index: int, T_tree_other: Frame) -> Frame:
    """Another frame, as a tree's node sees it."""
    return relate(tree.nodes[index].frame, T_tree_other) if is_mesh(tree.solid) else T_tree_other


@shared
def nearest_leaves(a: Tree, b: Tree, T_b_a: Frame, wanted: Wanted) -> tuple[float, int, int]:
    """The distance between their cores, and the two leaves; infinity, if no two are nearer than `far`."""
    (near, exact, far), T_a_b, found = wanted, invert(T_b_a), (math.inf, 0, 0)
    stack, top = local_floats(_STACK), 3  # pairs of nodes, each with a bound on its squared distance
    stack[0], stack[1], stack[2] = float(a.solid.link), float(b.solid.link), -1.0
    while top and found[0] > near:
        top -= 3
        i, j = int(stack[top]), int(stack[top + 1])
        if stack[top + 2] >= far * far:
            continue
        coarse = exact + COARSE * max(_spread(a, i), _spread(b, j))
        if stack[top + 2] > coarse * coarse and not (_is_leaf(a, i) and _is_leaf(b, j)):
            far = math.sqrt(stack[top + 2])
            found = far, i, j
        elif _is_leaf(a, i) and _is_leaf(b, j):
            T = _seen_from(b, j, compose(T_b_a, a.nodes[i].frame) if is_mesh(a.solid) else T_b_a)
            distance = core_distance(node_of(a, i), node_of(b, j), T, near, far)
            if distance < far:
                found, far = (distance, i, j), distance
        elif _is_leaf(b, j) or (not _is_leaf(a, i) and a.nodes[i].reach > b.nodes[j].reach):
            for child, bound in _children(a.nodes, i, node_of(b, j), _seen_from(b, j, T_b_a)):
                stack[top], stack[top + 1], stack[top + 2] = child, float(j), bound
                top += 3 * (bound < far * far)
        else:
            for child, bound in _children(b.nodes, j, node_of(a, i), _seen_from(a, i, T_a_b)):
                stack[top], stack[top + 1], stack[top + 2] = float(i), child, bound
                top += 3 * (bound < far * far)
    return found


@shared
def _children(nodes: Span, index: int, other: Row, T_other_tree: Frame) -> tuple[tuple[float, float], ...]:
    """A node's children, each with its bound to another node; the nearer comes last."""
    left, right = index + 1, index + 1 + nodes[index + 1].link
    first = (
        float(left),
        _box_bound(nodes[left].half, _extent(other), compose(T_other_tree, nodes[left].frame)),
    )
    second = (
        float(right),
        _box_bound(nodes[right].half, _extent(other), compose(T_other_tree, nodes[right].frame)),
    )
    return where(first[1] < second[1], (second, first), (first, second))


@shared
def _box_bound(a: Vec, b: Vec, T_b_a: Frame) -> float:
    """A lower bound on the squared distance between boxes with these half edges, along the axes of each."""
    spread = absolute(T_b_a[0]), absolute(T_b_a[1]), absolute(T_b_a[2])
    along_b = _beyond(T_b_a[3], b, rotate(spread, a))
    return max(along_b, _beyond(unrotate(T_b_a, T_b_a[3]), a, unrotate(spread, b)))


@shared
def _extent(solid: Row) -> Vec:
    return solid.half[0] + solid.disc, solid.half[1] + solid.disc, solid.half[2]


@shared
def _beyond(offset: Vec, half: Vec, other_half: Vec) -> float:
    """The squared distance between two boxes with the same axes; where they overlap, minus the depth."""
    x, y, z = sub(absolute(offset), add(half, other_half))
    apart = max(x, 0.0), max(y, 0.0), max(z, 0.0)
    return dot(apart, apart) + min(max(max(x, y), z), 0.0)


@subroutine
def _holds(outer: Tree, inner: Tree, T_outer_inner: Frame) -> bool:
    """Whether a closed mesh holds one point of some part of a solid, as it must to hold all of it."""
    if not outer.solid.traits & CLOSED:
        return False
    if not is_mesh(inner.solid):
        return contains(outer, T_outer_inner[3], True)
    index = root = inner.solid.link
    while index < root + inner.nodes[root].link:
        node = inner.nodes[index]
        if node.traits & WITNESS:
            centre = place(T_outer_inner, node.frame[3])  # a leaf's lies on its triangle
            if node.link == 1 and contains(outer, centre, True):
                return True
            if point_gap(outer.solid, centre) <= node.reach:
                index += 1
                continue
        index += node.link
    return False
