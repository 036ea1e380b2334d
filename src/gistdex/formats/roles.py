"""What a file is for in a repository of code, told from its path by each language's conventions."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

SOURCE, TEST, DOCS, EXAMPLE = "source", "test", "docs", "example"
CHANGELOG, GENERATED = "changelog", "generated"
WITH_FIXTURES = TEST, EXAMPLE, GENERATED
"""A table or a list with one of these roles is data for a program, and so is one document."""

_PROSE = r"md|markdown|mdx|rst|txt|text|adoc|asciidoc|org|rdoc|pod|pdf|docx|tex|[1-9]"


def _rule(folders: str, names: str) -> re.Pattern[str]:
    """Matches a path that has one of the folders, or ends in one of the names."""
    return re.compile(rf"(?:^|/)(?:(?:{folders})/|(?:{names})$)", re.IGNORECASE)


# The first rule that matches decides, so the tests of a vendored library are generated too.
_RULES = {
    GENERATED: _rule(
        r"dist|vendor|_vendor|vendored|third[-_]?party|node_modules|bower_components|pods"
        r"|site-packages|_*generated_*|htmlcov|_build|_site|[^/]+\.egg-info|\.next|^(?:build|out)"
        r"|^target|^coverage/lcov-report",
        r"[^/]*(?:[.-]min\.\w+|\.(?:bundle|chunk|umd)\.[cm]?js|\.(?:js|css)\.map|\.lock|\.lockb"
        r"|[-.]lock\.(?:json|ya?ml)|\.pb(?:\.gw)?\.(?:go|cc|h|swift)|_pb2(?:_grpc)?\.pyi?"
        r"|[._](?:generated|gen)\.\w+|\.(?:g|freezed)\.dart|\.designer\.cs)"
        r"|go\.sum|npm-shrinkwrap\.json|zz_generated[^/]*",
    ),
    TEST: _rule(
        r"tests?|_tests?|__\w*(?:tests?|mocks|snapshots|fixtures)__|spec|e2e|cypress|fixtures?"
        r"|mocks|test[-_]?(?:data|suite|files|cases|utils)|[^/]+[-_.]tests|bench(?:es|marks?)?"
        r"|fuzz|^t|^testing|(?-i:\w*[a-z]Tests?)",
        rf"(?![^/]*\.(?:{_PROSE})$)(?:tests?(?:[-_][^/]*)?\.\w+|conftest\.py"
        r"|[^/]*[-_.](?:tests?|unittest)(?:-d)?\.\w+|[^/]*[_.](?:spec|cy)\.(?:[cm]?[jt]sx?|rb|lua|cr)"
        r"|(?-i:[^/]*[a-z\d](?:Tests?|TestCase|IT)\.(?:java|kt|scala|groovy|cs|swift|php|cpp|m))"
        r"|[^/]*\.(?:snap|golden|feature))",
    ),
    CHANGELOG: _rule(
        r"changelogs?(?:\.d)?|\.changeset|release[-_]?notes|news\.d|newsfragments|whatsnew",
        r"(?:change[-_]?log[^/.]*|changes|history|news|releases|release[-_]?notes|whats[-_]?new)"
        rf"(?:[-.]v?\d[\d.x]*)?(?:\.(?:{_PROSE}))?",
    ),
    EXAMPLE: _rule(
        # Java's packages, such as src/main/java/com/example, are not folders of examples.
        r"(?<!com/)(?<!org/)(?:_?examples?|samples?|demos?)|docs_src|playground|cookbook",
        r"examples?(?:[-_][^/]*)?\.\w+|[^/]*\.(?:stories\.\w+|example|sample)",
    ),
    DOCS: _rule(
        r"docs?|documentation|^(?:man|manual|guides?|tutorials?|website|wiki)",
        rf"(?!cmakelists|requirements|constraints)[^/]*\.(?:{_PROSE})"
        r"|readme|licen[cs]e(?:-\w+)?|copying|notice|authors|contributing|install",
    ),
}

_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|__init__\.py|(package|tsconfig)\.json|deno\.jsonc?"
    r"|go\.mod|Cargo\.toml"
    r"|pom\.xml|build\.(gradle(\.kts)?|sbt|zig)|Gemfile|composer\.json|CMakeLists\.txt|mix\.exs"
    r"|meson\.build|configure\.ac|Package\.swift|pubspec\.yaml|.*\.(gemspec|sln|csproj|cabal)"
)
_CODE = re.compile(r"Makefile|.*\.(py|[cm]?[jt]sx?|go|rs|c|cc|cpp|h|java|kt|cs|rb|php|swift|lua)")
_USUAL_FOLDERS = {"src", "lib", "test", "tests"}


def role_at(path: str) -> str:
    """The role of the file at this path within a repository."""
    return next((role for role, rule in _RULES.items() if rule.search(path)), SOURCE)


class Repositories:
    """Finds the repository that a file is in. Each folder is listed once."""

    def __init__(self) -> None:
        self._holds_code = cache(_holds_code)

    def role_of(self, location: str, path: str) -> str | None:
        """A file's role, or None outside a repository. `path` is `location` within its source.

        The folders above the source do not count, so that one named ``examples`` is like any other.
        """
        folder = location[: -len(path)]
        while not self._holds_code(folder):
            name, _, path = path.partition("/")
            if not path:
                return None
            folder += name + "/"
        return role_at(path)


def _holds_code(folder: str) -> bool:
    """Whether a folder has a manifest, or two weaker signs of code. Notes are kept in git too."""
    with suppress(OSError):
        names = os.listdir(folder)  # noqa: PTH208
        signs = len(_USUAL_FOLDERS.intersection(names)) + any(map(_CODE.fullmatch, names))
        if signs == 1:
            above = Path(folder, "_").resolve().parents
            signs += any(one.joinpath(name).exists() for one in above for name in (".git", ".hg"))
        return signs > 1 or any(map(_MANIFEST.fullmatch, names))
    return False
