# Threads that search take turns at Python, and hand over only while the engine works.
#
# SQLite, Zstandard and the file system each give up the interpreter's lock for a moment, over a
# hundred times in one search. If another thread is waiting for that lock, each of those moments
# costs a switch of threads, and two threads answer hardly more than one. So they wait here instead.
# The turn guards nothing: a thread that does not get it soon goes on without.

cdef extern from "pythread.h" nogil:
    void* PyThread_allocate_lock()
    int PyThread_acquire_lock_timed(void* lock, long long microseconds, int interruptible)
    void PyThread_release_lock(void* lock)
    unsigned long PyThread_get_thread_ident()

cdef enum:
    PATIENCE = 5_000  # In microseconds. So long does a thread wait for the interpreter's lock too.
    MANY_DOCUMENTS = 100_000  # With fewer, to read postings takes less time than to hand over.

cdef void* turn
cdef unsigned long holder


def _renew_turn():
    global turn, holder
    turn, holder = PyThread_allocate_lock(), 0


_renew_turn()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_turn)  # The holder may be a thread that is gone.


cdef inline bint take_turn(long long patience) noexcept nogil:
    global holder
    if not PyThread_acquire_lock_timed(turn, patience, 0):
        return False
    holder = PyThread_get_thread_ident()
    return True


cpdef bint leave_turn() noexcept nogil:
    """Let another thread run, before long work without the interpreter. Says if this had a turn."""
    global holder
    if holder != PyThread_get_thread_ident():
        return False
    holder = 0
    PyThread_release_lock(turn)
    return True


@cython.final
cdef class Turn:
    """``with Turn():`` around a search, or around more that starts with one."""

    cdef bint is_outermost

    def __enter__(self):
        self.is_outermost = holder != PyThread_get_thread_ident()
        if self.is_outermost and not take_turn(0):
            with nogil:
                take_turn(PATIENCE)

    def __exit__(self, kind, error, traceback):
        if self.is_outermost:
            leave_turn()
