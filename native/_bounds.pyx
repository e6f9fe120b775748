# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The shields' arithmetic: a robot's ranges and jumps, and a game's fairness caps.

`check` only judges and `commit` only remembers, so a rejected command leaves no trace.
"""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_CheckBuffer, PyObject_GetBuffer
from libc.math cimport NAN, fabs, fmax, hypot, isfinite
from libc.stdint cimport INT64_MIN, int64_t, uint8_t
from libc.string cimport memcpy, strcmp

import numpy as np

# 0.4 - 0.1 is a little above 0.3 in binary, yet a value right at its limit must pass.
cdef double ROUNDING = 1e-12
cdef int64_t NEVER = INT64_MIN


cpdef enum Fault:
    FINITE = 1
    JOINT_LIMIT = 2
    JOINT_JUMP = 4
    KEYS = 8
    BUTTONS = 16
    KEYS_DOWN = 32
    TURN = 64
    PRESS_RATE = 128


cdef int read_doubles(object values, double[::1] into) except -1:
    """Copies a sequence of exactly the right length, without Python floats where it can."""
    cdef Py_ssize_t i, count = into.shape[0]
    cdef Py_buffer view
    cdef bint direct
    if PyObject_CheckBuffer(values):
        PyObject_GetBuffer(values, &view, PyBUF_RECORDS_RO)
        direct = (
            view.ndim == 1
            and view.shape[0] == count
            and view.format != NULL
            and strcmp(view.format, "d") == 0
            and (view.strides == NULL or view.strides[0] == sizeof(double))
        )
        if direct:
            memcpy(&into[0], view.buf, count * sizeof(double))
        PyBuffer_Release(&view)
        if direct:
            return 0
    if len(values) != count:
        raise ValueError(f"expected {count} numbers, got {len(values)}")
    for i in range(count):
        into[i] = values[i]
    return 0


cdef inline int range_fault(
    double goal, double low, double high, double tolerance, double now
) noexcept nogil:
    """A joint outside its range may move back. An unknown `now`, which is NaN, excuses nothing."""
    if not isfinite(goal):
        return FINITE
    if goal > high + tolerance + ROUNDING and not goal <= now:
        return JOINT_LIMIT
    if goal < low - tolerance - ROUNDING and not goal >= now:
        return JOINT_LIMIT
    return 0


@cython.final
cdef class JointBounds:
    """Joint ranges, and the jump from the last committed target and from the measured joints.

    `max_jump` has one value for each joint; infinity exempts a gripper.
    """

    cdef double[::1] low, high, max_jump, last, target, measured
    cdef uint8_t[::1] faults
    cdef double tolerance
    cdef bint passed

    def __init__(self, low, high, max_jump, double tolerance):
        count = len(low)
        if not 0 < count == len(high) == len(max_jump):
            raise ValueError("low, high and max_jump must have one length, above 0")
        self.low, self.high, self.max_jump = np.array([low, high, max_jump], np.float64)
        self.last, self.target, self.measured = np.full((3, count), np.nan)
        self.faults = np.zeros(count, np.uint8)
        self.tolerance = tolerance

    def check(self, target, measured):
        """Gives the faults of all joints together, 0 for none. Without `measured`, jumps pass."""
        cdef Py_ssize_t i
        cdef int fault, found = 0
        cdef double goal, now = NAN, reach
        cdef bint sensed = measured is not None
        self.passed = False
        read_doubles(target, self.target)
        if sensed:
            read_doubles(measured, self.measured)
        for i in range(self.target.shape[0]):
            goal = self.target[i]
            if sensed:
                now = self.measured[i]
                if not isfinite(now):
                    raise ValueError(f"number {i} is {now}")
            reach = self.max_jump[i] + ROUNDING
            fault = range_fault(goal, self.low[i], self.high[i], self.tolerance, now)
            if sensed and not fault:
                if not (fabs(goal - now) <= reach or fabs(goal - self.last[i]) <= reach):
                    fault = JOINT_JUMP
            self.faults[i] = fault
            found |= fault
        self.passed = found == 0
        return found

    def check_rows(self, const double[:, ::1] targets):
        """Checks the ranges of many targets. Gives the row and the index of each fault."""
        cdef Py_ssize_t row, i, width = self.low.shape[0]
        cdef const double *low = &self.low[0]
        cdef const double *high = &self.high[0]
        cdef double tolerance = self.tolerance
        if targets.shape[1] != width:
            raise ValueError(f"expected rows of {width} numbers, got {targets.shape[1]}")
        found = []
        for row in range(targets.shape[0]):
            for i in range(width):
                if range_fault(targets[row, i], low[i], high[i], tolerance, NAN):
                    found.append((row, i))
        return found

    def joints_with(self, int fault):
        """The indices that had this fault in the last check."""
        return [i for i in range(self.faults.shape[0]) if self.faults[i] == fault]

    def commit(self):
        if not self.passed:
            raise RuntimeError("the last command checked did not pass")
        memcpy(&self.last[0], &self.target[0], self.last.shape[0] * sizeof(double))

    def save(self):
        """The last committed target; NaN before the first."""
        return tuple(self.last)

    def load(self, saved):
        read_doubles(saved, self.last)
        self.passed = False


def hand_distance(a, b):
    """How far apart two hands are, less rounding. Each starts with x, y, z."""
    cdef double x = <double>a[0] - <double>b[0]
    cdef double y = <double>a[1] - <double>b[1]
    cdef double z = <double>a[2] - <double>b[2]
    return fmax(hypot(hypot(x, y), z) - ROUNDING, 0)


def box_distance(hand, low, high):
    """How far a hand is outside a box, less rounding; 0 inside."""
    cdef double distance = 0, value
    cdef int axis
    for axis in range(3):
        value = hand[axis]
        distance = hypot(
            distance, fmax(fmax(<double>low[axis] - value, value - <double>high[axis]), 0)
        )
    return fmax(distance - ROUNDING, 0)


@cython.final
cdef class Fairness:
    """What is held, and when the latest presses were. Time is counted in control periods.

    `window` is how many periods in a row begin within one second.
    """

    cdef dict keys, buttons
    cdef int64_t[::1] held_in  # for each control, the last period in which it was held
    cdef int64_t[::1] seen_in  # for each control, the last check that named it
    cdef int64_t[::1] pending  # the controls of the last command checked
    cdef int64_t[::1] presses  # a ring of the periods of the latest presses, as long as the cap
    cdef Py_ssize_t pending_count, oldest, max_keys_down
    cdef int64_t window, checks
    cdef double max_turn
    cdef bint passed
    cdef readonly bint holding

    def __init__(self, keys, buttons, max_keys_down, double max_turn, max_presses, window):
        if max_presses < 1 or window < 1:
            raise ValueError("max_presses and window must be above 0")
        self.keys = {name: i for i, name in enumerate(keys)}
        self.buttons = {name: len(keys) + i for i, name in enumerate(buttons)}
        self.held_in, self.seen_in, self.pending = np.full(
            (3, len(keys) + len(buttons) + 1), NEVER, np.int64
        )
        self.presses = np.full(max_presses, NEVER, np.int64)
        self.max_keys_down = max_keys_down
        self.max_turn = max_turn * (1 + ROUNDING)
        self.window = window

    cdef int gather(self, list names, dict known) except -1:
        """Adds the names to `pending`. Gives 0 at one that is unknown or repeated."""
        cdef Py_ssize_t control
        for name in names:
            control = known.get(name, -1)
            if control < 0 or self.seen_in[control] == self.checks:
                return 0
            self.seen_in[control] = self.checks
            self.pending[self.pending_count] = control
            self.pending_count += 1
        return 1

    cdef Py_ssize_t new_presses(self, int64_t period) noexcept:
        cdef Py_ssize_t i, count = 0
        for i in range(self.pending_count):
            count += self.held_in[self.pending[i]] < period - 1
        return count

    def check(self, list keys not None, list buttons not None, double dx, double dy, int64_t period):
        """Gives the command's faults together, 0 for none."""
        cdef int found = 0
        cdef Py_ssize_t new, cap = self.presses.shape[0]
        self.passed = False
        self.checks += 1
        self.pending_count = 0
        if not (isfinite(dx) and isfinite(dy)):
            found |= FINITE
        elif hypot(dx, dy) > self.max_turn:
            found |= TURN
        if not self.gather(keys, self.keys):
            found |= KEYS
        elif self.pending_count > self.max_keys_down:
            found |= KEYS_DOWN
        if not self.gather(buttons, self.buttons):
            found |= BUTTONS
        new = 0 if found & (KEYS | BUTTONS) else self.new_presses(period)
        # The new presses take the places of the oldest ones, which must have left the window.
        if new > cap or (new and self.presses[(self.oldest + new - 1) % cap] > period - self.window):
            found |= PRESS_RATE
        self.passed = found == 0
        return found

    def presses_with_pending(self, int64_t period):
        """The presses in the second up to `period`, those of the last command checked included."""
        cdef Py_ssize_t i, count = self.new_presses(period)
        for i in range(self.presses.shape[0]):
            count += self.presses[i] > period - self.window
        return count

    def commit(self, int64_t period):
        cdef Py_ssize_t i
        if not self.passed:
            raise RuntimeError("the last command checked did not pass")
        for i in range(self.pending_count):
            if self.held_in[self.pending[i]] < period - 1:
                self.presses[self.oldest] = period
                self.oldest = (self.oldest + 1) % self.presses.shape[0]
            self.held_in[self.pending[i]] = period
        self.holding = self.pending_count > 0

    def save(self):
        return tuple(self.held_in), tuple(np.roll(self.presses, -self.oldest).tolist()), self.holding

    def load(self, saved):
        held_in, presses, self.holding = saved
        np.asarray(self.held_in)[:] = held_in
        np.asarray(self.presses)[:] = presses
        self.oldest = 0
        self.passed = False
