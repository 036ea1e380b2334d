# Views of memory, and a table of strings.

cdef extern from "<cstdint>":
    const u32 NONE "UINT32_MAX"

cdef array INT32S = array("i"), INT64S = array("q"), FLOATS = array("f"), DOUBLES = array("d")


cdef struct Bytes:
    const u8* data
    size_t size


cdef struct Scored:
    double score
    u32 item


cdef inline Bytes bytes_of(bytes value) noexcept:
    return Bytes(<const u8*> PyBytes_AS_STRING(value), len(value))


cdef inline Bytes view_of(const string& value) noexcept nogil:
    return Bytes(<const u8*> value.data(), value.size())


cdef inline str text_of(Bytes value):
    return PyUnicode_DecodeUTF8(<const char*> value.data, value.size, "replace")


cdef inline bytes utf8(str text):
    """A lone surrogate becomes a question mark."""
    return text.encode("utf-8", "replace")


cdef inline bytes copied(const void* data, size_t size):
    return PyBytes_FromStringAndSize(<const char*> data, size)


cdef array array_of(array kind, const void* data, size_t count):
    cdef array result = clone(kind, count, False)
    if count:
        memcpy(result.data.as_voidptr, data, count * kind.ob_descr.itemsize)
    return result


cdef inline int compare(Bytes a, Bytes b) noexcept nogil:
    """The order of UTF-8 bytes is that of code points, as in Python."""
    cdef int order = memcmp(a.data, b.data, min(a.size, b.size)) if a.size and b.size else 0
    return order if order else (a.size > b.size) - (a.size < b.size)


cdef inline bint starts_with(Bytes value, Bytes start) noexcept nogil:
    return value.size >= start.size and compare(Bytes(value.data, start.size), start) == 0


cdef inline u64 prefix_of(Bytes key) noexcept nogil:
    """The first eight bytes, as a number that sorts as they do."""
    cdef u64 prefix = 0
    cdef size_t i
    for i in range(min(key.size, <size_t> 8)):
        prefix |= <u64> key.data[i] << (56 - 8 * i)
    return prefix


@cython.final
cdef class Buffer:
    """The memory of a contiguous Python object, which stays in place while this lives."""

    cdef Py_buffer view
    cdef const u8* data
    cdef size_t size

    def __cinit__(self, owner):
        PyObject_GetBuffer(owner, &self.view, PyBUF_C_CONTIGUOUS)
        self.data, self.size = <const u8*> self.view.buf, self.view.len

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef const void* of_size(self, size_t size) except? NULL:
        if size != self.size:
            raise ValueError(f"an array has {self.size} bytes, where {size} are needed")
        return self.data


@cython.final
cdef class Zeros:
    """A large table of which little is used. The system supplies only the pages that are."""

    cdef u32* values

    def __cinit__(self, size_t count):
        self.values = <u32*> calloc(count + 1, sizeof(u32))
        if not self.values:
            raise MemoryError

    def __dealloc__(self):
        free(self.values)


@cython.final
cdef class Strings:
    """Numbers distinct strings in the order in which they come."""

    cdef string arena
    cdef vector[u64] ends
    cdef vector[u64] slots  # A hash in the high half, and the number + 1 in the low half.

    def __cinit__(self):
        self.ends.push_back(0)
        self.slots.resize(64)

    cdef inline size_t count(self) noexcept nogil:
        return self.ends.size() - 1

    cdef inline Bytes get(self, u32 number) noexcept nogil:
        """A string by its number, which is valid until the next one is added."""
        cdef u64 start = self.ends[number]
        return Bytes(<const u8*> self.arena.data() + start, self.ends[number + 1] - start)

    cdef inline i64 intern(self, Bytes value) except -1 nogil:
        cdef u64 code = hash_bytes(value.data, value.size, 0), slot
        cdef size_t mask = self.slots.size() - 1, place = code & mask
        while self.slots[place]:
            slot = self.slots[place]
            if slot >> 32 == code and compare(self.get(<u32> slot - 1), value) == 0:
                return <u32> slot - 1
            place = (place + 1) & mask
        self.arena.append(<const char*> value.data, value.size)
        self.ends.push_back(self.arena.size())
        self.slots[place] = code << 32 | self.count()
        if 2 * self.count() > self.slots.size():
            self._grow()
        return self.count() - 1

    cdef int _grow(self) except -1 nogil:
        cdef vector[u64] old
        cdef size_t mask = 2 * self.slots.size() - 1, place
        cdef u64 slot
        old.swap(self.slots)
        self.slots.resize(mask + 1)
        for slot in old:
            if slot:
                place = slot >> 32 & mask
                while self.slots[place]:
                    place = (place + 1) & mask
                self.slots[place] = slot
        return 0
