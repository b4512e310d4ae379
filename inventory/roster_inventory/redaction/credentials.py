"""Tell credentials by their name or their shape, and tell what merely stands in for one."""

import re
from functools import lru_cache

from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.placeholders import stands_in
from roster_inventory.variables import loads_code, moves_registry


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These also count at the end of a longer word, as in PGPASSWORD.
_STRONG = ("token", "secret", "password", "passwd", "passphrase", "passcode", "apikey", "accesskey")
_WEAK = _words(
    """key pass pwd pw pat auth authorization authentication bearer cookie credential credentials
    creds jwt salt sig signature otp privatekey secretkey authkey appkey sessionid"""
)
_QUALIFIERS = _words("value header b64 base64 prod production dev test staging")
_SWITCHES = _words("no use enable disable skip allow require max min is has show ignore")
_OTHER_KEYS = _words("public publishable project space sort cache partition primary idempotency")
_DESCRIPTIONS = _words(
    "id name url uri host endpoint server address arn path file dir command cmd helper script"
)
_NAME_WORD = lazy(r"[A-Z]+(?![a-z])(?:64)?|[A-Z]?[a-z]+(?:64)?")

_SHAPE = lazy(
    r"""(?<![A-Za-z0-9])(?:
      (?:gh[pousr]_|github_pat_|glpat-|glsa_|xox[a-eprs]-|xapp-|[sr]k_(?:live|test)_|whsec_|sbp_
        |ntn_|lin_api_|figd_|dop_v1_|shpat_|sntry[su]_|GOCSPX-|ATATT|AIza|ya29\.|pypi-AgE)[\w=-]{16,}+
      |(?:sk-|tvly-|pplx-|ctx7sk-|xai-|gsk_|hf_|npm_|secret_|dapi)
        (?=[\w-]{0,40}?(?:[0-9][A-Za-z]{1,9}[0-9]|[a-z][A-Z]{2}))[\w-]{20,}+
      |(?:AKIA|ASIA)[A-Z0-9]{16}
      |SG\.[\w-]{20,30}\.[\w-]{20,}+
      |(?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+
      |-----BEGIN\ [A-Z ]{0,20}PRIVATE\ KEY-----
        (?:(?:\s|\\[rn])*+[A-Za-z0-9+/=]{16,}+)*+
        (?:[\s\\A-Za-z0-9+/=]{0,24}-----END[A-Z ]{0,40}-----)?
    )""",
    re.VERBOSE | re.ASCII,
)

# Every client's and shell's way to name a variable. The bare forms are narrow, so that a
# password with a dollar sign in it does not pass for one.
REFERENCE = lazy(
    r"""\$\{\{[^{}]{1,200}\}\} | \$\{[^{}]{1,2000}\} | \{\{[^{}]{1,200}\}\}
      | \{(?:env|file):[^{}]{1,200}\}
      | (?<![^\s/=:@"'])(?:\$(?:env:)?[A-Z_][A-Z0-9_]*+(?![^\s/\\:@"';&]) | %[A-Za-z_]\w{2,}+%)""",
    re.VERBOSE,
)
_LOOKUPS = ("op://", "vault:", "keyring:", "keychain:", "ref+", "arn:aws:", "env:", "file:")
_HEX = "0123456789abcdef"
_LONG_RUN = lazy(r"[A-Za-z0-9]{10,}")
_RUN_PART = lazy(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def is_credential(name: str, value: str = "") -> bool:
    """Whether a variable, header, flag or field of this name holds a credential.

    The last word decides: `TOKEN_URL` and `PASSWORD_COMMAND` are settings whose change must show.
    An earlier word, as in `GITHUB_TOKEN_WORK`, counts if the value looks generated.
    """
    last, earlier = _credential_words(name[-200:])
    return last or (earlier and " " not in value and looks_generated(value))


@lru_cache(maxsize=512)
def _credential_words(name: str) -> tuple[bool, bool]:
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    while words and words[-1] in _QUALIFIERS:
        words.pop()
    if not words or words[0] in _SWITCHES or loads_code(name) or moves_registry(name):
        return False, False
    if words[-1] == "key" and not _OTHER_KEYS.isdisjoint(words[-2:]):
        return False, False
    last = words[-1] in _WEAK or words[-1].endswith(_STRONG) or words[-3:-1] == ["access", "key"]
    earlier = any(word == "key" or word.endswith(_STRONG) for word in words)
    return last, earlier and words[-1] not in _DESCRIPTIONS


def shaped_credentials(text: str) -> list[str]:
    """The parts of the text that have the form of a well-known issuer's token."""
    return _SHAPE.findall(text) if len(text) >= 20 else []


def replace_shaped(text: str, replacement: str) -> str:
    return _SHAPE.sub(replacement, text) if len(text) >= 20 else text


def is_reference(value: str) -> bool:
    """Whether the value says where to get a secret, and so holds none."""
    computed = "$(" in value or value.count("`") > 1
    return computed or value.startswith(_LOOKUPS) or REFERENCE.search(value) is not None


def is_placeholder(value: str) -> bool:
    """Whether the value is still the one from a README, such as `<your-token>`."""
    value = value.strip()
    return len(value) <= 100 and stands_in(value, generated=looks_generated(value))


def could_be_secret(spec: str) -> bool:
    """For package names and versions, which leave unless they are all but surely a token."""
    for run in _LONG_RUN.findall(spec):
        is_digest = len(run) in (40, 64, 128) and not run.strip(_HEX)
        if len(run) >= 16 and not is_digest and looks_generated(run):
            return True
    return bool(shaped_credentials(spec))


def looks_generated(text: str) -> bool:
    """Whether some stretch of the text reads as a machine's output, not as words."""
    return any(map(_is_generated, _LONG_RUN.findall(text)))


def _is_generated(run: str) -> bool:
    parts = _RUN_PART.findall(run)
    numbers = [part for part in parts if part.isdigit()]
    digits = sum(map(len, numbers))
    if digits >= 7 or (len(run) >= 16 and not run.lower().strip(_HEX)):
        return True
    if len(numbers) >= (2 if len(run) >= 14 else 3):
        return True
    if run.islower() or run.isupper():
        return len(run) >= (20 if digits else 32)
    # Most of `K8sMcpServer` is capitalised words, and most of `xQvTbRkWpL` is not.
    worded = sum(len(part) for part in parts if len(part) >= 3 and part[1:].islower())
    return len(parts) >= 4 and worded < (0.8 if len(run) >= 20 else 0.65) * len(run)
