# The one file format of segments, vectors and models: named sections of bytes, and a footer.
#
#     section, its checksums, section, its checksums, ..., JSON, JSON's size, JSON's checksum
#
# Each block of 2 kB has a checksum, which is verified when the block is first read. So a search
# pays only for what it touches, and never believes a damaged byte.

cdef enum:
    CHECKED_BYTES = 2048
    ALIGNMENT = 64


cdef inline size_t rounded_up(size_t size, size_t unit) noexcept nogil:
    return (size + unit - 1) // unit * unit


cdef inline u32 block_checksum(const u8* data, size_t size, size_t block) noexcept nogil:
    cdef size_t start = block * CHECKED_BYTES
    return hash_bytes(data + start, min(<size_t> CHECKED_BYTES, size - start), block)


def pack(dict facts, dict sections):
    """The pieces of a file, to write or to join. `facts` are JSON values."""
    cdef vector[u32] checksums
    cdef Buffer content
    cdef size_t block, at = 0
    pieces, places = [], {}
    for name, section in sections.items():
        content = Buffer(section)
        checksums.resize(rounded_up(content.size, CHECKED_BYTES) // CHECKED_BYTES)
        with nogil:
            for block in range(checksums.size()):
                checksums[block] = block_checksum(content.data, content.size, block)
        places[name] = at, content.size
        for piece in section, copied(checksums.data(), 4 * checksums.size()):
            content = Buffer(piece)
            pieces += piece, bytes(rounded_up(content.size, ALIGNMENT) - content.size)
            at += rounded_up(content.size, ALIGNMENT)
    footer = orjson.dumps({"facts": facts, "sections": places}, option=orjson.OPT_SERIALIZE_NUMPY)
    cdef u32[2] trailer = [len(footer), hash_bytes(bytes_of(footer).data, len(footer), 0)]
    return [*pieces, footer, copied(trailer, 8)]


@cython.final
cdef class File:
    """Over bytes or a memory map. `name` is what an error calls it."""

    cdef readonly str name
    cdef readonly dict facts
    cdef object content
    cdef dict sections

    def __init__(self, content, str name):
        cdef Buffer whole = Buffer(content)
        self.content, self.name = content, name
        if whole.size < 8 or load32(whole.data + whole.size - 8) > whole.size - 8:
            raise DamagedError.of(name)
        cdef size_t size = load32(whole.data + whole.size - 8)
        cdef const u8* footer = whole.data + whole.size - 8 - size
        if hash_bytes(footer, size, 0) != load32(whole.data + whole.size - 4):
            raise DamagedError.of(name)
        listed = orjson.loads(copied(footer, size))
        self.facts = listed["facts"]
        self.sections = {
            key: Section(whole, name, *place) for key, place in listed["sections"].items()
        }

    def __contains__(self, name):
        return name in self.sections

    @property
    def names(self):
        return list(self.sections)

    cdef Section section(self, str name):
        return self.sections[name]

    def read(self, str name):
        """A whole section, verified."""
        section = self.section(name)
        with nogil:
            section.at(0, section.size)
        start = section.data - section.whole.data
        return memoryview(self.content)[start : start + section.size]

    def verify(self):
        """Returns all of its content."""
        for name in self.sections:
            self.read(name)
        return self.content


@cython.final
cdef class Section:
    """Every read of a file goes through `at`, which checks the bounds and the checksums."""

    cdef Buffer whole
    cdef str file_name
    cdef const u8* data
    cdef const u8* checksums
    cdef u64 size
    cdef vector[u8] is_verified

    def __init__(self, Buffer whole, str file_name, u64 start, u64 size):
        self.whole, self.file_name = whole, file_name
        cdef u64 blocks = rounded_up(size, CHECKED_BYTES) // CHECKED_BYTES
        if start % ALIGNMENT or max(start, size) > whole.size:
            self.fail()
        if start + rounded_up(size, ALIGNMENT) + 4 * blocks > whole.size:
            self.fail()
        self.data, self.size = whole.data + start, size
        self.checksums = self.data + rounded_up(size, ALIGNMENT)
        self.is_verified.resize(blocks)

    cdef inline const u8* at(self, u64 start, u64 size) except NULL nogil:
        if start > self.size or size > self.size - start:
            self.fail()
        cdef u64 block = start // CHECKED_BYTES
        while block * CHECKED_BYTES < start + size:
            if not self.is_verified[block]:
                self._verify(block)
            block += 1
        return self.data + start

    cdef inline void expect(self, u64 start, u64 size) noexcept nogil:
        """Start to fetch these bytes from memory, so that several reads wait together."""
        cdef u64 line = start - start % 64, end = start + size
        if start < self.size and not self.is_verified[start // CHECKED_BYTES]:
            line, end = start - start % CHECKED_BYTES, rounded_up(end, CHECKED_BYTES)
        while line < min(end, self.size):
            prefetch(self.data + line)
            line += 64

    cdef int _verify(self, u64 block) except -1 nogil:
        if block_checksum(self.data, self.size, block) != load32(self.checksums + 4 * block):
            self.fail()
        self.is_verified[block] = True
        return 0

    cdef int fail(self) except -1 with gil:
        raise DamagedError.of(self.file_name)
