"""A servo, which follows a moving target at control rate.

The arm can always brake along a straight line in joint space that has been proven free. Each `tick` proposes
a velocity from the `objective` and the `avoidance` of near bodies, and takes it only if its line is proven
too. Otherwise it brakes on the old line. So safety rests on that proof alone, and the rest decides only how
well the arm moves.
"""
