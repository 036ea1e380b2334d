"""Compiles every ``.pyx`` file of the package. All other settings are in ``pyproject.toml``."""

import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, PlatformError

SOURCE = Path("src")
ENGINE = SOURCE / "gistdex" / "engine"

# Ties between scores rest on exact sums, so no compiler may fuse or reorder arithmetic.
GNU_FLAGS = ["-std=c++17", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno"]
MSVC_FLAGS = ["/std:c++17", "/O2", "/fp:precise"]


def extension(path: Path) -> Extension:
    parts = [*path.parent.glob("*.pxi"), *path.parent.glob("*.h"), *ENGINE.glob("*.h")]
    return Extension(
        ".".join(path.relative_to(SOURCE).with_suffix("").parts),
        [path.as_posix()],
        depends=sorted({part.as_posix() for part in parts}),
        include_dirs=[path.parent.as_posix(), ENGINE.as_posix()],
        language="c++",
    )


def flags_for(compiler) -> list[str]:
    return MSVC_FLAGS if compiler.compiler_type == "msvc" else GNU_FLAGS


def has_compiler() -> bool:
    """Whether C++17 compiles. A name on the PATH proves nothing, since macOS has stubs there."""
    from distutils.ccompiler import new_compiler  # setuptools supplies distutils.
    from distutils.sysconfig import customize_compiler

    with TemporaryDirectory() as folder:
        probe = Path(folder, "probe.cpp")
        probe.write_text("#include <string_view>\nstd::string_view text;\n")
        try:
            customize_compiler(compiler := new_compiler())
            compiler.compile([str(probe)], folder, extra_postargs=flags_for(compiler))
        except (CompileError, PlatformError, OSError):
            return False
    return True


class BuildExtensions(build_ext):
    def build_extension(self, ext: Extension) -> None:
        [translated] = cythonize([ext], build_dir=self.build_temp, include_path=[str(SOURCE)])
        ext.sources = translated.sources
        if has_compiler():
            ext.extra_compile_args += flags_for(self.compiler)
            super().build_extension(ext)
        else:
            self.build_with_zig(ext)

    def build_with_zig(self, ext: Extension) -> None:
        """Python's own flags are left out, since they are meant for the compiler that built it."""
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        linking = {
            "darwin": ["-undefined", "dynamic_lookup"],
            "win32": [f"-L{sys.base_prefix}/libs", f"-lpython3{sys.version_info.minor}"],
        }
        self.spawn([
            sys.executable, "-m", "ziglang", "c++", *GNU_FLAGS,
            "-mcpu=baseline",  # By default zig uses every instruction of this processor.
            "-shared", "-fPIC", "-fwrapv", "-fvisibility=hidden", "-DNDEBUG", "-s", "-w",
            *(f"-I{folder}" for folder in [*ext.include_dirs, *self.include_dirs]),
            *ext.sources, *linking.get(sys.platform, []), "-o", str(target),
        ])  # fmt: skip


if __name__ == "__main__":
    setup(
        ext_modules=[extension(path) for path in sorted(SOURCE.glob("gistdex/**/*.pyx"))],
        cmdclass={"build_ext": BuildExtensions},
        setup_requires=[] if find_spec("ziglang") or has_compiler() else ["ziglang>=0.15"],
    )
