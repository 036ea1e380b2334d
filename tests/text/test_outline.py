"""In the samples, `«A > b»` marks the first line of a section. With a `?` it defines nothing."""

import random
import re

import pytest

from gistdex import Index
from gistdex.text.outline import defined, outline

SAMPLES = {
    ".py": '''import os «?»
LIMIT = 3  # per día «LIMIT»
# About pumps. «Pump»
@register(
    "pump",
)
class Pump:
    """
def quoted(): pass
    """
    @overload «?Pump > start»
    def start(self): ...
    async def start(self, fast): «Pump > start»
        def local(): pass

    speed = 3 «?Pump»
if WINDOWS or WINE: «?»
    def stop(): pass «stop»
main(os.environ) «?»''',
    ".js": """const fs = require('fs'); «?»
const DEFAULTS = {a: 1}; «DEFAULTS»
/** Sends. */ «Axios > request»
Axios.prototype.request = function (config) {
  const local = () => 1;
};
export const merge = (a, b) => a; «merge»
class Queue { «Queue»
  static async *drain(all) {} «Queue > drain»
  onEnd = () => {}; «Queue > onEnd»
}
module.exports = { «?»
  read(name) {}, «read»
  write: function () {}, «write»
};""",
    ".ts": """export interface Shape { «Shape»
  area(): number; «?Shape > area»
}
type Id = string; «Id»
export abstract class Box<T> { «Box»
  @logged «Box > open»
  open(lid: T): void {}
}""",
    ".tsx": "const Menu = () => <ul>it's</ul>; «Menu»\nfunction App() {} «App»",
    ".java": """package a.b; «?»
/** Pumps. */ «Pump»
@Deprecated
public class Pump<T> {
  static final int LIMIT = 3; «Pump > LIMIT»
  @Override «Pump > start»
  public <U> List<U> start() { return null; }
  interface Seal { «Pump > Seal»
    void fit(); «?Pump > Seal > fit»
  }
}""",
    ".cs": """namespace Plant; «?»
public class Pump { «Pump»
  const int Limit = 3; «Pump > Limit»
  /// <summary>Starts.</summary> «Pump > Start»
  [Fact]
  public int Start() => 1;
}""",
    ".go": """package plant «?»
const (
	Limit = 3 «Limit»
)
// Pump pumps. «Pump»
type Pump[T any] struct{}
func (p *Pump[T]) Start() { «Pump > Start»
	var local = 1
}""",
    ".rs": """/// Pumps. «Pump»
#[derive(Debug)]
pub struct Pump<T>(T);
impl<'a, T> Start for &'a Pump<T> { «?Pump»
    fn start(&self) {} «Pump > start»
}
macro_rules! pump { () => {} } «pump»""",
    ".h": """struct loop { int a; }; «loop»
#define LIMIT 3 «LIMIT»
/* Runs it. */ «?uv_run»
UV_EXTERN int uv_run(struct loop*, int mode);
UV_EXTERN const char* uv_strerror(int err); «?uv_strerror»
typedef void (*uv_cb)(int status); «uv_cb»""",
    ".c": """static int «count»
count(void) { int inner(void); return 1; }
char **names(int n) { return 0; } «names»""",
    ".cpp": """namespace plant { «?»
template <class T> «Pump»
class Pump {
  void start(); «?Pump > start»
};
template <class T> «Pump > start»
void Pump<T>::start() {}
}""",
    ".rb": """module Plant «Plant»
  LIMIT = 3 «Plant > LIMIT»
  # Is it on? «Plant > on?»
  def self.on?
  end
end""",
    ".php": """<?php «?»
class Pump { «Pump»
  const LIMIT = 3; «Pump > LIMIT»
  public function start() {} «Pump > start»
}""",
    ".kt": """data class Pump(val a: Int) { «Pump»
    // Starts. «Pump > start»
    override fun start() {
        if (a) {
        }
    }
}
fun <T> stop() = 1 «stop»""",
    ".pyx": """cdef class Pump: «Pump»
    cdef Valve valve
    cdef inline const u8* start(self) except NULL nogil: «Pump > start»
        cdef Valve spare = Valve(1)
    def stop(self): pass «Pump > stop»
cpdef bint is_dry(): pass «is_dry»
cdef struct Valve: «Valve»""",
    ".sh": "#!/bin/sh «?»\nbuild_all() { «build_all»\n  make\n}",
    ".sql": "CREATE TABLE IF NOT EXISTS pumps (id int); «pumps»",
    ".toml": "a = 1 «?»\n[tool.ruff] «tool.ruff»\nb = 2",
}
MARK = re.compile(r" «(\??)(.*)»")


@pytest.mark.parametrize("suffix", SAMPLES)
def test_sections_follow_the_definitions(suffix):
    lines = SAMPLES[suffix].split("\n")
    marks = {n: mark for n, line in enumerate(lines, 1) if (mark := MARK.search(line))}
    text = MARK.sub("", SAMPLES[suffix])
    sections = outline(text, suffix)
    assert [(s.line, " > ".join(s.heading), bool(s.anchor)) for s in sections] == [
        (n, mark[2], not mark[1]) for n, mark in marks.items()
    ]
    assert all(text[: s.start].count("\n") + 1 == s.line for s in sections)


def test_the_functions_inside_a_long_function_have_sections():
    text = "def outer():\n" + "    x = 1\n" * 100 + "    def inner(): pass\n    return inner"
    assert [s.heading for s in outline(text, ".py")] == [("outer",), ("outer", "inner"), ("outer",)]


@pytest.mark.parametrize("suffix", SAMPLES)
def test_damaged_code_still_has_sections_in_order(suffix):
    rng, pieces = random.Random(0), re.findall(r"\w+|\W", MARK.sub("", SAMPLES[suffix]) + "\n")
    for _ in range(50):
        text = "".join(p if rng.random() < 0.9 else rng.choice(pieces) for p in pieces * 3).rstrip()
        starts = [section.start for section in outline(text, suffix)]
        assert starts == sorted(set(starts)) and starts[0] == 0 and starts[-1] < len(text)


def test_a_stored_file_tells_what_it_defines(tmp_path):
    (tmp_path / "pump.h").write_text("\n\nint start(void);\n#define LIMIT 3\n")
    (tmp_path / "notes.md").write_text("# install\nRun it.")
    with Index.create(tmp_path / "index") as index:
        index.index(tmp_path / "pump.h", tmp_path / "notes.md")
        assert [(s.heading, s.line) for s in defined(index.get("pump.h"))] == [(("LIMIT",), 4)]
        assert not list(defined(index.get("notes.md")))


def test_text_that_stalls_the_parser_is_read_by_its_lines():
    assert outline("function pump() {}\n" + "/* " * 30_000, ".js")[0].heading == ("pump",)


def test_names_are_whole_beyond_ascii():
    text = "".join(f"def größe_{n}(): return 'üüü語'\n" for n in range(2_000))
    assert [s.anchor for s in outline(text, ".py")] == [f"größe_{n}()" for n in range(2_000)]
