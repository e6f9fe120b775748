# cython: language_level=3, boundscheck=False, wraparound=False
"""The system calls of the local lane: waiting with a short spin, and mapping shared slots."""

from cpython.buffer cimport PyBuffer_FillInfo
from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject
from cpython.exc cimport PyErr_CheckSignals, PyErr_SetFromErrno
from libc.errno cimport EINTR, errno
from libc.stdint cimport uint64_t
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, PROT_WRITE, mmap, munmap
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec


cdef extern from *:
    """
    #include <poll.h>
    #include <sched.h>
    #include <sys/mman.h>
    #ifndef MAP_POPULATE
    #define MAP_POPULATE 0
    #endif
    /* A negative time waits for ever. poll() counts in milliseconds, too coarse for 500 Hz. */
    static int poll_seconds(struct pollfd *fds, nfds_t count, double seconds) {
    #ifdef __linux__
        struct timespec span = {(time_t)seconds, (long)((seconds - (time_t)seconds) * 1e9)};
        return ppoll(fds, count, seconds < 0 ? NULL : &span, NULL);
    #else
        return poll(fds, count, seconds < 0 ? -1 : (int)(seconds * 1e3 + 0.999));
    #endif
    }
    """
    struct pollfd:
        int fd
        short events
        short revents
    enum:
        POLLIN
        POLLOUT
        MAP_POPULATE
    int poll_seconds(pollfd *fds, size_t count, double seconds) noexcept nogil
    int sched_yield() noexcept nogil
    Py_ssize_t Py_REFCNT(PyObject *)


cdef enum:
    MAX_WATCHED = 256

# Waking a sleeping core costs more than a whole tick, so a wait that is likely short spins.
cdef double SPIN_SECONDS = 300e-6
# A spin offers its core to others this often. An offer that lasts long was taken.
cdef double OFFER_SECONDS = 25e-6, TAKEN_SECONDS = 8e-6
# The kernel gets this many spins to move one of two busy processes to an idle core. If there is
# none, spinning rests.
cdef int CROWDED_SPINS = 100
cdef double REST_SECONDS = 0.2
cdef double LONGEST_SLEEP_SECONDS = 3600


cdef inline double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + time.tv_nsec * 1e-9


cdef class Poller:
    """Waits for descriptors. It spins only after a short wait, so an idle process sleeps."""

    cdef pollfd fds[MAX_WATCHED]
    cdef size_t count
    cdef double last_wait, no_spin_until
    cdef int crowding

    def watch(self, int fd, bint writing=False):
        self.forget(fd)
        if self.count == MAX_WATCHED:
            raise OverflowError("too many descriptors")
        self.fds[self.count].fd = fd
        self.fds[self.count].events = POLLOUT if writing else POLLIN
        self.count += 1

    def forget(self, int fd):
        cdef size_t i
        for i in range(self.count):
            if self.fds[i].fd == fd:
                self.count -= 1
                self.fds[i] = self.fds[self.count]
                return

    def wait(self, double seconds, bint spin=True):
        cdef double start = now()
        cdef int ready = 0
        cdef size_t i
        seconds = min(max(seconds, 0), LONGEST_SLEEP_SECONDS)
        with nogil:
            if spin and self.last_wait < SPIN_SECONDS and start >= self.no_spin_until:
                ready = self.spin(start, start + min(seconds, SPIN_SECONDS))
            if not ready:
                ready = poll_seconds(self.fds, self.count, max(start + seconds - now(), 0))
        if ready < 0 and errno != EINTR:
            PyErr_SetFromErrno(OSError)
        if seconds > 0:
            self.last_wait = now() - start
        if ready <= 0:
            PyErr_CheckSignals()
            return []
        return [self.fds[i].fd for i in range(self.count) if self.fds[i].revents]

    cdef int spin(self, double time, double end) noexcept nogil:
        """Polls until `end`. On a core that others want too, a spin only delays them."""
        cdef double offer_at = time
        cdef bint shared = False
        cdef int ready = 0
        while time < end and not ready:
            if time >= offer_at:
                sched_yield()
                offer_at = now()
                shared |= offer_at - time > TAKEN_SECONDS
                offer_at += OFFER_SECONDS
            ready = poll_seconds(self.fds, self.count, 0)
            time = now()
        self.crowding = self.crowding + 1 if shared else max(self.crowding - 1, 0)
        if self.crowding > CROWDED_SPINS:
            self.crowding, self.no_spin_until = 0, time + REST_SECONDS
        return ready


cdef class Mapping:
    """Shared memory as a buffer. Unlike `mmap.mmap` it keeps no descriptor open."""

    cdef void *address
    cdef readonly Py_ssize_t size
    cdef bint writable

    def __cinit__(self, int fd, Py_ssize_t size, bint writable):
        cdef int protection = PROT_READ | (PROT_WRITE if writable else 0)
        cdef void *address = mmap(NULL, size, protection, MAP_SHARED | MAP_POPULATE, fd, 0)
        if address == MAP_FAILED:
            PyErr_SetFromErrno(OSError)
        self.address, self.size, self.writable = address, size, writable

    def __getbuffer__(self, Py_buffer *view, int flags):
        PyBuffer_FillInfo(view, self, self.address, self.size, not self.writable, flags)

    def __dealloc__(self):
        if self.address != NULL:
            munmap(self.address, self.size)


def held(dict arrays):
    """The bit mask of the slots, among {number: array}, whose array something else refers to.

    Every view of an array refers to it, and so does every view of those.
    """
    cdef uint64_t mask = 0
    cdef Py_ssize_t position = 0
    cdef PyObject *number
    cdef PyObject *array
    while PyDict_Next(arrays, &position, &number, &array):
        if Py_REFCNT(array) > 1:
            mask |= <uint64_t>1 << <int><object>number
    return mask
