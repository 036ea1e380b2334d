"""Keeping keys, tokens and files of passwords out of an index.

A file that exists to hold a secret is passed over. Any other file is read, and the keys that it
quotes are overwritten with spaces, so that its offsets and line numbers stay true.
"""

import re
from dataclasses import replace
from typing import Any

from gistdex.document import Document

SECRETS = "a file of secrets"
PRIVATE_KEY = "a private key"

_SECRET_NAME = re.compile(
    r"""
    (.*\.)?env(rc)? | (.*\.)?env\.(?!example|sample|template|dist)(local|prod\w*|dev\w*|stag\w*)
    | \.env\.(?!example|sample|template|dist).*
    | id_(rsa|dsa|ecdsa|ed25519)(_sk)? | .*\.(p12|pfx|p8|pk8|ppk|jks|keystore|kdbx|keytab)
    | [._]netrc | \.(npmrc|pypirc|pgpass|htpasswd|my\.cnf|s3cfg|dockercfg|git-credentials)
    | \.(ssh|gnupg|aws|azure|kube|docker|password-store|vault-token) | \.\w+_history | kubeconfig
    | (.*[-_.])?(secrets?|credentials)\.(json|ya?ml|toml|ini|cfg|conf|properties|csv)
    | credentials | client_secret.*\.json | (.*_)?accesskeys\.csv | (.*\ )?passwords\.csv
    | .*\.(tfstate(\.backup)?|tfvars(\.json)?)
    """,
    re.IGNORECASE | re.VERBOSE,
)

# A key's lines are base 64. They may be indented, quoted, commented out or inside a string, whose
# line breaks are then written as \n. Prose between two markers is not a key, so the blanking stops
# at the first word that is no header and too short to be a line of one.
_BETWEEN_LINES = r"""(?:\\+[nr]|[\s"'`>#*,;|\\]|(?<=\s)(?:\+|//)(?=\s))"""
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\/)"
_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment|Charset): [^\n\\]{0,200}"
_ARMOURED = (
    r"BEGIN (?:[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1) ?-+"
    rf"(?P<armoured>(?:{_BETWEEN_LINES}*+(?:{_HEADER}|{_BASE64}{{16,}}+))++"
    rf"(?:(?:{_BETWEEN_LINES}*+{_BASE64}{{1,15}}+){{1,2}}(?={_BETWEEN_LINES}*+-+ ?END))?)"
)
_PUTTY = rf"Private-Lines: \d+(?P<putty>(?:\s++{_BASE64}++(?=\r?\n|\Z))++)"
_AGE = r"AGE-SECRET-KEY-(?P<age>1[A-Z0-9]{20,})"
_KEY = re.compile(f"{_ARMOURED}|{_PUTTY}|{_AGE}")
_KEY_MARKERS = "PRIVATE KEY", "Private-Lines: ", "AGE-SECRET-KEY-", "OpenVPN Static key"

# Tokens whose issuers give them a prefix so that they can be recognised. Each pattern starts with
# plain text, which the regular expression engine finds quickly.
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        r"gh[pousr]_([A-Za-z0-9]{36,})",
        r"github_pat_(\w{60,})",
        r"glpat-([\w-]{20,})",
        r"xox[abeprs]-(\d[\w-]{20,})",
        r"k_live_([A-Za-z0-9]{20,})",
        r"sk-(?:proj|ant|svcacct)-([\w-]{40,})",
        r"AIza([\w-]{35})",
        r"npm_([A-Za-z0-9]{36})",
        r"pypi-(AgE[\w-]{50,})",
    )
]

_SECRET_CHARACTERS = re.sub(rb"[\w+/=\\-]", b"x", bytes(range(256)))
"""A table for `bytes.translate` that turns each character of a key or a token into x."""

_KEY_SUFFIXES = {".pem", ".key", ".crt", ".cer", ".asc", ".ovpn"}
_KEY_FILE_OPENING = re.compile(
    r"---+ ?BEGIN |Bag Attributes|PuTTY-User-Key-File|AGE-SECRET-KEY-|# created: "
)
_KEY_IN_JSON = re.compile(
    r'.*"private_key"\s*:\s*"-----BEGIN|(?=.*"kty"\s*:).*"[dk]"\s*:\s*"', re.S
)


def is_secret_name(name: str) -> bool:
    """Whether files or folders of this name hold passwords, tokens or keys by convention."""
    return _SECRET_NAME.fullmatch(name) is not None


def is_key_file(suffix: str, start: str) -> bool:
    """Whether a file that starts with this text is a private key, perhaps among certificates."""
    if suffix in (".json", ".jwk", ".jwks"):
        return start.startswith("{") and _KEY_IN_JSON.match(start) is not None
    is_for_keys = suffix in _KEY_SUFFIXES or _KEY_FILE_OPENING.match(start)
    return bool(is_for_keys) and any(marker in start for marker in _KEY_MARKERS)


def without_secrets(document: Document) -> Document:
    """The document with its private keys and access tokens blanked."""
    text, title, fields = map(_blanked, (document.text, document.title, document.fields))
    if text is document.text and title is document.title and fields == document.fields:
        return document
    return replace(document, text=text, title=title, fields=fields)


def _blanked(value: Any) -> Any:
    if isinstance(value, str):
        if _may_have_secrets(value):
            for pattern in _KEY, *_TOKENS:
                value = pattern.sub(_blank, value)
        return value
    if isinstance(value, dict):
        return {name: _blanked(part) for name, part in value.items()}
    return list(map(_blanked, value)) if isinstance(value, list) else value


def _may_have_secrets(text: str) -> bool:
    """A quick test that nearly all prose fails: every secret has a long run of such characters."""
    return b"x" * 20 in text.encode("ascii", "replace").translate(_SECRET_CHARACTERS)


def _blank(match: re.Match[str]) -> str:
    """The match, with spaces in place of the group that holds the secret."""
    start = match.start(match.lastindex or 0) - match.start()
    return match[0][:start] + re.sub(r"\S", " ", match[0][start:])
