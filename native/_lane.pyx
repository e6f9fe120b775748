# cython: language_level=3, boundscheck=False, wraparound=False
"""The system calls of the local lane: waiting with a short spin, and mapping shared memory."""

from cpython.buffer cimport PyBuffer_FillInfo
from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject
from cpython.exc cimport PyErr_CheckSignals, PyErr_SetFromErrno
from libc.errno cimport EINTR, errno
from libc.stdint cimport uint64_t
from libc.string cimport memcpy
from posix.mman cimport MAP_FAILED, MAP_SHARED, PROT_READ, PROT_WRITE, mmap, munmap
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec


cdef extern from *:
    """
    #include <poll.h>
    #include <sched.h>
    #include <sys/mman.h>
    #include <time.h>
    #ifndef MAP_POPULATE
    #define MAP_POPULATE 0
    #endif
    #define store_release(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
    #define load_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
    /* A negative time waits for ever. poll() counts in milliseconds, too coarse for 500 Hz. */
    static int poll_seconds(struct pollfd *fds, nfds_t count, double seconds) {
    #ifdef __linux__
        struct timespec span = {(time_t)seconds, (long)((seconds - (time_t)seconds) * 1e9)};
        return ppoll(fds, count, seconds < 0 ? NULL : &span, NULL);
    #else
        return poll(fds, count, seconds < 0 ? -1 : (int)(seconds * 1e3 + 0.999));
    #endif
    }
    #ifndef __linux__
    #define sched_getcpu() -1
    #endif
    /* Moves this thread to another of its cores, and leaves it free to use them all. */
    static void leave_core(void) {
    #ifdef __linux__
        cpu_set_t allowed, others;
        int core = sched_getcpu();
        if (core < 0 || sched_getaffinity(0, sizeof allowed, &allowed)) return;
        others = allowed;
        CPU_CLR(core, &others);
        if (!sched_setaffinity(0, sizeof others, &others))
            sched_setaffinity(0, sizeof allowed, &allowed);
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
    void store_release(uint64_t *place, uint64_t value) noexcept nogil
    uint64_t load_acquire(uint64_t *place) noexcept nogil
    void leave_core() noexcept nogil
    int sched_getcpu() noexcept nogil
    int sched_yield() noexcept nogil
    Py_ssize_t Py_REFCNT(PyObject *)


cdef enum:
    MAX_WATCHED = 256

# Waking a sleeping core costs more than a whole tick, so a wait that is likely short spins.
cdef double SPIN_SECONDS = 300e-6
# A spin yields its core this often. A slow yield means that another thread wants the core.
cdef double YIELD_EVERY_SECONDS = 25e-6, CONTENDED_SECONDS = 8e-6
# The kernel tends to wake a worker on its client's core and to leave both there. After a few
# contended spins the worker changes core. If that doesn't help, no core is idle: spinning pauses.
cdef int SPINS_TO_MOVE = 3, SPINS_TO_PAUSE = 12
cdef double PAUSE_SECONDS = 0.1
# A yield this slow gave another program its whole time slice. It counts as several spins.
cdef double LOST_SLICE_SECONDS = 1e-3
cdef int SPINS_FOR_LOST_SLICE = 6
# A pause that is needed this soon after the last one is twice as long, up to PAUSE_SECONDS.
cdef double RELAPSE_SECONDS = 0.02
cdef double LONGEST_SLEEP_SECONDS = 3600


cdef inline double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + time.tv_nsec * 1e-9


cdef struct MailboxHeader:  # the message follows
    uint64_t serial
    uint64_t length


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

    def post(self, uint64_t serial, bytes message not None):
        """Uses this memory as a mailbox: writes a message for `Poller.collect`, if it fits."""
        cdef MailboxHeader *mail = <MailboxHeader *>self.address
        if self.writable and len(message) <= self.size - <Py_ssize_t>sizeof(MailboxHeader):
            mail.length = len(message)
            memcpy(mail + 1, <const char *>message, mail.length)
            store_release(&mail.serial, serial)

    def __dealloc__(self):
        if self.address != NULL:
            munmap(self.address, self.size)


cdef class Poller:
    """Waits for descriptors. It busy-waits only after a short wait, and otherwise sleeps."""

    cdef public double spin_seconds, first_pause_seconds
    cdef double pause
    cdef pollfd fds[MAX_WATCHED]
    cdef size_t count
    cdef double last_wait, spin_time, no_spin_until
    cdef int contention
    cdef bint may_move
    cdef public double contended_seconds  # a slower yield counts as contention

    def __init__(self, bint may_move=False):
        self.may_move, self.contended_seconds = may_move, CONTENDED_SECONDS

    def __cinit__(self):
        self.spin_seconds, self.first_pause_seconds = SPIN_SECONDS, PAUSE_SECONDS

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
            if spin:
                ready = self.spin(start, seconds, NULL, 0)
            if not ready:
                ready = poll_seconds(self.fds, self.count, max(start + seconds - now(), 0))
        if ready < 0 and errno != EINTR:
            PyErr_SetFromErrno(OSError)
        if seconds > 0:
            self.last_wait, self.spin_time = self.spin_time + now() - start, 0
        if ready <= 0:
            PyErr_CheckSignals()
            return []
        return [self.fds[i].fd for i in range(self.count) if self.fds[i].revents]

    def spin_for(self, double seconds):
        """Busy-waits, and never sleeps. Returns whether a descriptor is ready, or None if paused."""
        cdef double start = now()
        cdef int ready
        if start < self.no_spin_until:
            return None
        with nogil:
            ready = self.spin(start, seconds, NULL, 0)
        return ready > 0

    def collect(self, Mapping mailbox not None, uint64_t serial):
        """Busy-waits briefly for message number `serial`. Returns None if it has not come."""
        cdef MailboxHeader *mail = <MailboxHeader *>mailbox.address
        cdef size_t capacity = mailbox.size - sizeof(MailboxHeader)
        cdef double start = now()
        with nogil:
            self.spin(start, self.spin_seconds, mail, serial)
        if load_acquire(&mail.serial) != serial or mail.length > capacity:
            self.spin_time = now() - start
            return None
        self.last_wait = now() - start
        return (<const char *>(mail + 1))[:mail.length]

    cdef int spin(
        self, double time, double seconds, MailboxHeader *mail, uint64_t serial
    ) noexcept nogil:
        """Busy-waits on the descriptors or the mailbox, and backs off on a contended core."""
        if self.last_wait >= self.spin_seconds or time < self.no_spin_until or self.spin_time:
            return 0
        cdef double yield_at = time, end = time + min(seconds, self.spin_seconds)
        cdef double slowest_yield = 0
        cdef int ready = 0
        while time < end and not ready:
            if time >= yield_at:
                sched_yield()
                yield_at = now()
                slowest_yield = max(slowest_yield, yield_at - time)
                yield_at += YIELD_EVERY_SECONDS
                ready = poll_seconds(self.fds, self.count, 0)
            elif mail == NULL:
                ready = poll_seconds(self.fds, self.count, 0)
            if mail != NULL and load_acquire(&mail.serial) == serial:
                break
            time = now()
        if slowest_yield <= self.contended_seconds:
            self.contention = max(self.contention - 1, 0)
            return ready
        self.contention += SPINS_FOR_LOST_SLICE if slowest_yield > LOST_SLICE_SECONDS else 1
        if self.contention == SPINS_TO_MOVE and self.may_move:
            leave_core()
        elif self.contention >= SPINS_TO_PAUSE:
            if time - self.no_spin_until < RELAPSE_SECONDS:
                self.pause = min(2 * self.pause, PAUSE_SECONDS)
            else:
                self.pause = self.first_pause_seconds
            self.contention, self.no_spin_until = 0, time + self.pause
        return ready


def current_core():
    """The core that this thread runs on, or -1."""
    return sched_getcpu()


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
