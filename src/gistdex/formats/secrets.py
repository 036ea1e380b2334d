"""Keeping keys, tokens and files of passwords out of an index.

A file that exists to hold a secret is passed over. Any other file is read, and the keys that it
quotes are overwritten with spaces, so that its offsets and line numbers stay true.
"""

import hashlib
import re
from dataclasses import replace
from itertools import accumulate
from typing import Any

from gistdex.document import Document, Section

SECRETS = "a file of secrets"
PRIVATE_KEY = "a private key"
HIDDEN = "hidden"
_CLUTTER: tuple[str, ...] = ("~$", "__pycache__", "__MACOSX", "node_modules")
_CLUTTER += "dovecot-uid", "dovecot-keywords", "dovecot.index", "maildirfolder", "maildirsize"

_COPY = r"(~|\.(gz|bak|backup|old|orig|save|tmp|\d+))*"
"""What editors, backups and gzip add to a file's name."""
_NO_EXAMPLE = r"(?!example|sample|template|dist|schema)"
_SECRETS_STEM = (
    rf"(.*[-_.\ ])?(secrets?|credentials)([-_.]{_NO_EXAMPLE}\w+)?(\ copy)?(\ \(?\d+\)?)?"
)
_SECRET_NAME = re.compile(
    rf"""(
    (.*\.)?env(rc)? | (.*\.)?env\.(local|prod\w*|dev\w*|stag\w*) | \.env[-_.]{_NO_EXAMPLE}.*
    | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | .*\.(p12|pfx|p8|pk8|ppk|jks|keystore|kdbx|keytab)
    | [._]netrc | \.(npmrc|pypirc|pgpass|htpasswd|my\.cnf|s3cfg|dockercfg|git-credentials)
    | \.(ssh|gnupg|aws|azure|kube|docker|password-store|vault-token) | \.\w+_history | kubeconfig
    | {_SECRETS_STEM}\.(ya?ml|toml|ini|cfg|conf|properties) | \.?(secrets?|credentials)\.json
    | credentials | client_secret.*\.json | (.*_)?accesskeys\.csv | (.*\ )?passwords\.csv
    | .*\.(tfstate|tfvars(\.json)?)
    ){_COPY}""",
    re.IGNORECASE | re.VERBOSE,
)
_DOCUMENT_SUFFIXES = ".txt", ".md", ".html", ".pdf", ".docx", ".eml", ".py", ".js", ".ts", ".java"
# A table with such a name may as well be of documents, as trade-secrets.csv is.
_SUSPECT_TABLE = re.compile(rf"{_SECRETS_STEM}\.(?P<format>json|csv){_COPY}", re.IGNORECASE)
_SECRET_FIELD = re.compile(r"pass|pwd|secret|token|key", re.IGNORECASE)
_JSON_NAME = re.compile(r'"([^"]*)"\s*:')

# Logs, diffs, comments and string literals put anything between a key's lines, so all is blanked
# from its opening marker to its last line. Prose that only names the markers has no such line.
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\/)"
_GAP = r"(?s:(?!BEGIN |END ).){0,400}?"
_LINE = rf"(?:{_BASE64}{{48,}}+|(?=[A-Za-z+/]{{0,47}}\d){_BASE64}{{24,}}+)"
_ARMOURED = (
    r"BEGIN (?:[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1) ?-++"
    rf"(?P<armoured>(?>{_GAP}{_LINE})++(?:{_GAP}(?=-{{1,5}} ?END ))?)"
)
# "-----BEGIN" in base 64, as Kubernetes and many settings hold a whole PEM file.
_ENCODED = rf"LS0tLS1CRUdJT(?P<encoded>(?:\s*+{_BASE64}{{16,}}+)++)"
_PUTTY = rf"Private-Lines: \d+(?P<putty>(?:\s++{_BASE64}++(?=\r?\n|\Z))++)"
_AGE = r"AGE-SECRET-KEY-(?P<age>1[A-Z0-9]{20,})"
_KEY = re.compile(f"{_ARMOURED}|{_PUTTY}|{_AGE}|{_ENCODED}")
_KEY_MARKERS = "PRIVATE KEY", "Private-Lines: ", "AGE-SECRET-KEY-", "OpenVPN Static key"

# Tokens whose issuers give them a prefix so that they can be recognised. Each pattern starts with
# plain text, which the regular expression engine finds quickly. "sk" also ends ordinary words.
_AT_WORD_START = r"(?:(?<![a-z]...)|(?<=\\[nrt]...))"
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        r"gh[pousr]_([A-Za-z0-9]{36,})",
        r"github_pat_(\w{60,})",
        r"glpat-([\w-]{20,})",
        r"xox[abeprs]-(\d[\w-]{20,})",
        rf"[sr]k_{_AT_WORD_START}live_([A-Za-z0-9]{{20,}})",
        rf"sk-{_AT_WORD_START}(?:proj|ant|svcacct)-([\w-]{{40,}})",
        r"AIza([\w-]{35})",
        r"npm_([A-Za-z0-9]{36})",
        r"pypi-(AgE[\w-]{50,})",
        # A secret key of AWS has no prefix, and is known by the name that it is given.
        *(
            rf"{name}\W{{1,6}}([A-Za-z0-9/+]{{40,}})"
            for name in ("secret_access_key", "SECRET_ACCESS_KEY", "ecretAccessKey")
        ),
    )
]

_SECRET_CHARACTERS = bytes(b" x"[bool(re.match(rb"[\w+/=\\-]", bytes([c])))] for c in range(256))
"""A table for `bytes.translate`: x for each character of a key or a token, and else a space."""
_SHORTEST_SECRET = 24
_LONG_RUN = b" " + b"x" * _SHORTEST_SECRET

_KEY_SUFFIXES = {".pem", ".key", ".crt", ".cer", ".asc", ".ovpn"}
_KEY_FILE_OPENING = re.compile(
    r"---+ ?BEGIN (?!PGP SIGNED)|Bag Attributes|PuTTY-User-Key-File|AGE-SECRET-KEY-|# created: "
)
_KEY_IN_JSON = re.compile(
    r'\{[^{\[]*"private_key"\s*:\s*"-----BEGIN|(?=.*"kty"\s*:).*"[dk]"\s*:\s*"', re.S
)
_KEY_IN_YAML = [re.compile(rf"(?m)^[ -]*{entry}") for entry in ("kty: ", r"[dk]: +\W?[\w-]{20}")]
"""A JSON Web Key has a type, and if it is private, one of these two values."""


def clutter(name: str) -> str | None:
    """Why a file or folder of this name holds no documents, if it does not."""
    if name.startswith("."):
        return HIDDEN
    return "kept by a program for its own use" if name.startswith(_CLUTTER) else None


def is_secret_name(name: str) -> bool:
    """Whether files or folders of this name hold passwords, tokens or keys by convention."""
    is_document = name.endswith(_DOCUMENT_SUFFIXES) and name[0] != "."  # The pattern is slow.
    return not is_document and _SECRET_NAME.fullmatch(name) is not None


def is_secret_file(name: str, start: str) -> bool:
    """Whether a file with this name, which starts with this text, holds secrets by convention."""
    if not (table := _SUSPECT_TABLE.fullmatch(name)) or is_secret_name(name):
        return is_secret_name(name)
    if table["format"].lower() == "csv":
        return bool(_SECRET_FIELD.search(start.partition("\n")[0]))
    return not start.startswith("[") or any(map(_SECRET_FIELD.search, _JSON_NAME.findall(start)))


def is_key_file(suffix: str, start: str) -> bool:
    """Whether a file that starts with this text is a private key, perhaps among certificates."""
    if suffix in (".json", ".jwk", ".jwks"):
        return start.startswith("{") and _KEY_IN_JSON.match(start) is not None
    if suffix in (".yaml", ".yml") and all(pattern.search(start) for pattern in _KEY_IN_YAML):
        return True
    if suffix in _KEY_SUFFIXES:
        return any(marker in start for marker in _KEY_MARKERS)
    return bool(_KEY_FILE_OPENING.match(start) and _KEY.search(start))


def without_secrets(document: Document, *, is_row: bool = False) -> Document:
    """The document with its private keys and access tokens blanked."""
    d = document
    if not _may_have_secrets(f"{d.id} {d.text} {d.title} {d.fields} {d.labels} {d.sections}"):
        return d
    if is_row and (id := _blanked(d.id)) != d.id:  # Blanking alone would make ids equal.
        d = replace(d, id="".join(id.split()) + hashlib.sha256(d.id.encode()).hexdigest()[:16])
    old = d.text, d.title, d.fields, d.labels, d.sections
    text, title, fields, labels, sections = new = tuple(map(_blanked, old))
    if new == old:
        return d
    return replace(d, text=text, title=title, fields=fields, labels=labels, sections=sections)


def _blanked(value: Any) -> Any:
    if isinstance(value, str):
        if len(value) >= _SHORTEST_SECRET and _may_have_secrets(value):
            for pattern in _KEY, *_TOKENS:
                value = pattern.sub(_blank, value)
        return value
    if isinstance(value, dict):
        return {name: _blanked(part) for name, part in value.items()}
    if not (value and isinstance(value, list | tuple)):
        return value
    if isinstance(value, Section):  # An anchor is made from its heading's words.
        heading = _blanked(value.heading)
        return value if heading == value.heading else Section(value.start, heading, value.line)
    if all(isinstance(part, str) for part in value):  # They may be the lines of one key.
        text, ends = _blanked("\n".join(value)), accumulate(len(part) + 1 for part in value)
        return type(value)(text[e - len(p) - 1 : e - 1] for p, e in zip(value, ends, strict=True))
    return type(value)(map(_blanked, value))


def _may_have_secrets(text: str) -> bool:
    """A quick test that nearly all prose fails: every secret has a long run of such characters."""
    kinds = f" {text}".encode("ascii", "replace").translate(_SECRET_CHARACTERS)
    return kinds.rfind(_LONG_RUN) >= 0  # Unlike `in`, this skips a run's length at each space.


def _blank(match: re.Match[str]) -> str:
    """The match, with spaces in place of the group that holds the secret."""
    start = match.start(match.lastindex or 0) - match.start()
    return match[0][:start] + re.sub(r"\S", " ", match[0][start:])
