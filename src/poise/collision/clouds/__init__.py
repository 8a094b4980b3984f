"""Point clouds as obstacles.

A cloud has two indices. A `grid` of distances tells at one look that a body is far from every point. Where it
is not, a `tree` of boxes leads the `search` to the points themselves, so every verdict is exact.
"""
