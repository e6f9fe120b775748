# cython: language_level=3, boundscheck=False, wraparound=False
"""The system calls of the local lane: waiting with a short spin, and mapping shared slots."""

from cpython.buffer cimport PyBuffer_FillInfo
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


cdef enum:
    MAX_WATCHED = 256

# Waking a sleeping core costs more than a whole tick, so a wait that is likely short spins.
cdef double SPIN_SECONDS = 300e-6
cdef double LONGEST_SLEEP_SECONDS = 3600


cdef inline double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + time.tv_nsec * 1e-9


cdef class Poller:
    """Waits for descriptors. It spins only after a short wait, so an idle process sleeps."""

    cdef pollfd fds[MAX_WATCHED]
    cdef size_t count
    cdef double last_wait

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
        cdef double start = now(), spent = 0
        cdef int ready = 0
        cdef size_t i
        seconds = min(max(seconds, 0), LONGEST_SLEEP_SECONDS)
        with nogil:
            if spin and self.last_wait < SPIN_SECONDS:
                while spent < min(seconds, SPIN_SECONDS):
                    ready = poll_seconds(self.fds, self.count, 0)
                    if ready:
                        break
                    sched_yield()
                    spent = now() - start
            if not ready:
                ready = poll_seconds(self.fds, self.count, max(seconds - spent, 0))
        if ready < 0 and errno != EINTR:
            PyErr_SetFromErrno(OSError)
        if seconds > 0:
            self.last_wait = now() - start
        if ready <= 0:
            PyErr_CheckSignals()
            return []
        return [self.fds[i].fd for i in range(self.count) if self.fds[i].revents]


cdef class Mapping:
    """Shared memory as a buffer. Unlike `mmap.mmap` it keeps no descriptor open."""

    cdef void *address
    cdef readonly Py_ssize_t size
    cdef bint writable
    cdef Py_ssize_t leases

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


cdef class Lease:
    """A read-only buffer whose mapping counts as held for as long as it lives."""

    cdef Mapping mapping

    def __cinit__(self, Mapping mapping not None):
        self.mapping = mapping
        mapping.leases += 1

    def __getbuffer__(self, Py_buffer *view, int flags):
        PyBuffer_FillInfo(view, self, self.mapping.address, self.mapping.size, True, flags)

    def __dealloc__(self):
        if self.mapping is not None:
            self.mapping.leases -= 1


def held(dict mappings):
    """The bit mask of the slots, among {number: Mapping}, that have a lease."""
    cdef uint64_t mask = 0
    cdef int number
    cdef Mapping mapping
    for number, mapping in mappings.items():
        if mapping.leases:
            mask |= <uint64_t>1 << number
    return mask
