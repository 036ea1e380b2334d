# cython: language_level=3, cdivision=True, auto_pickle=False
"""The engine's loops. They are one module, so that the compiler can inline across its parts."""

cimport cython
from cython.operator cimport dereference
from cpython.array cimport array, clone
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.unicode cimport (
    Py_UNICODE_ISSPACE,
    PyUnicode_DATA,
    PyUnicode_DecodeUTF8,
    PyUnicode_FromKindAndData,
    PyUnicode_KIND,
    PyUnicode_READ,
)
from libc.math cimport INFINITY, NAN, fabs, isnan, log, log1p, pow, rint, sqrt
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcmp, memcpy, memset
from libcpp.algorithm cimport (
    find,
    lower_bound,
    nth_element,
    partial_sort,
    sort,
    stable_sort,
    unique,
)
from libcpp.string cimport string
from libcpp.unordered_set cimport unordered_set
from libcpp.vector cimport vector

import os
import string as string_module

import orjson

from gistdex._util.deadline import checkpoint
from gistdex.engine import plan as constants
from gistdex.engine.plan import Counts, Kind, Ranked
from gistdex.errors import DamagedError

ctypedef uint8_t u8
ctypedef uint16_t u16
ctypedef uint32_t u32
ctypedef uint64_t u64
ctypedef int64_t i64

cdef extern from "Python.h":
    Py_UCS4 PyUnicode_MAX_CHAR_VALUE(object text)

cdef extern from "kernels.h" nogil:
    cppclass HigherFirst:
        pass
    const HigherFirst higher_first
    void prefetch(const void*)
    int popcount(u64)
    int lowest_bit(u64)
    u32 load32(const void*)
    u64 load64(const void*)
    u32 hash_bytes(const u8*, size_t, u64)
    u64 nonzero_bits(const u8*)
    size_t count_bits(const u64*, size_t)
    void add_impacts(u16*, const u8*, u16, size_t)
    size_t next_reaching(const u16*, size_t, size_t, u16, u64*)
    void compare_codes(const u64*, size_t, size_t, const u64*, u16*)
    size_t nearest_code(const u64*, size_t, size_t, const u64*)
    int32_t dot_levels(const u8*, const int16_t*, size_t)
    int32_t square_levels(const u8*, size_t)
    void add_floats(float*, const float*, float, size_t)
    void add_bytes(float*, const int8_t*, float, size_t)

include "memory.pxi"
include "turns.pxi"

# What is stored
include "files.pxi"
include "dictionary.pxi"
include "segment.pxi"
include "builder.pxi"
include "vectors.pxi"

# What is asked
include "reader.pxi"
include "lookups.pxi"
include "matching.pxi"
include "weights.pxi"
include "keywords.pxi"
include "meaning.pxi"
include "scoring.pxi"
include "candidates.pxi"
include "search.pxi"
include "marks.pxi"
