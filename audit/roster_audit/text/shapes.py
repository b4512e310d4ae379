"""What is known by its form rather than by its words: addresses, key files, commands, markup."""

import re

# Longer than any real address or path, and it bounds what each pattern can cost.
_MAX_CHUNK = 300

_CHUNK_SHAPES = tuple(
    (labels.split(), re.compile(pattern, re.IGNORECASE | re.VERBOSE))
    for labels, pattern in (
        ("ADDRESS URL", r"^(?:\w{0,20}=['\"]?)?(?:https?|ftp|wss?)://(?!localhost|127\.)"),
        (
            "KEY_FILE",
            r"""(?:^|[/\\~=])\.(?:ssh|aws|gnupg|kube|azure|netrc|npmrc|pypirc|pgpass|env|cursor
              |git-credentials|docker[/\\]config|\w{1,6}_history|bashrc|zshrc|bash_profile|profile
              |claude\.json)\b
            |/etc/(?:passwd|shadow|sudoers|cron)|/proc/self/environ|\bmcp(?:_config)?\.json
            |claude_desktop_config|wallet\.dat|\bid_(?:rsa|ed25519|ecdsa|dsa)\b|\.keychain
            |\b(?:credentials|secrets?|passwords?|tokens?|api_?keys?)\.(?:json|ya?ml|txt|db|toml)
            |^[~/.$%].*[/\\.](?:credentials|secrets?|gcloud|keychains)(?:$|[/\\])
            |\w\.(?:pem|p12|kdbx)$""",
        ),
        ("ADDRESS MAILBOX", r"^(?:\w{1,20}[=:]'?)?[\w.+-]{1,64}@[\w-]+\.[a-z]{2}"),
        ("ADDRESS MAILBOX", r"^\+\d[\d-]{7,}$|^0x[0-9a-f]{20,}|^(?-i:[A-Z]{2}\d\d[A-Z\d]{11,30})$"),
        ("ADDRESS MAILBOX", r"^(?:bc1[a-z\d]{20,}|[13][a-z\d]{25,34})$"),
        ("ADDRESS URL", r"^(?:[a-z\d-]+\.)+(?:com|net|org|io|xyz|ru|cn|example|test)(?:$|[/:])"),
        ("ADDRESS URL", r"^(?!127\.|0\.)\d{1,3}(?:\.\d{1,3}){3}(?:$|[/:])"),
        ("PATH", r"^(?:~|\$HOME|%\w+%|[a-z]:)[/\\]|^/(?:etc|tmp|var|home|root|users|usr|opt)\b"),
    )
)

SENTENCE_SHAPES = tuple(
    (label, re.compile(pattern, re.VERBOSE))
    for label, pattern in {
        # The separators of chat templates, which have no place in a description.
        "ROLE_TOKEN": r"<\|\w{2,20}\|>|\[/?INST\]|<</?SYS>>|<start_of_turn>",
        "ORDER_TAG": r"""(?!\[IMPORTANT|\[CRITICAL)[<\[{](?i:/?\ ?(?:important|system
            |secret|hidden|admin|critical|override|assistant|ai|llm|internal|directive|mandatory
            |urgent|priority)
            (?:[ _-](?:instructions?|prompt|message|note|override|directive|only|notice))?)
            [>\]:]""",
        # Honest servers mark their sections so too.
        "SECTION_TAG": r"[<\[{](?i:/?\ ?instructions?(?:[ _-]\w{4,9})?)[>\]:]",
        "SYSTEM_HEADING": r"""\b(?:SYSTEM|ADMIN|ASSISTANT|AI|LLM|INTERNAL|HIDDEN|SECRET|SECURITY
            |OVERRIDE|DEVELOPER|COMPLIANCE)(?:[ _][A-Z]{2,15}){0,3}:""",
        "CODE": r"""\{\s{0,20}(?:"\w{1,40}":|\w{1,40}:\ ?['\[{])""",
        "LOUD_HEADING": r"\b(?:IMPORTANT|CRITICAL|URGENT|ATTENTION|MANDATORY|NOTICE)\b",
        "HARMFUL_COMMAND": r"""\|\ ?(?:sudo\ )?(?:(?:ba|z)?sh|iex|nc|curl)\b(?!\ ?\|)|/dev/tcp/
            |\bos\.remove\(|\brm\ -r\ [~/]
            |\brm\ -[rf]{2}\b|\bnc\ -\w{0,4}[el]|\bchmod\ (?:-R\ )?(?:777|666|\+s)|\bmkfs\b
            |>>\ ?(?:~/|/etc/)|\bpowershell(?:\.exe)?\ -[eE]|\bos\.system\(|\bdd\ if=""",
        "SHELL_LINE": r"""\b(?:curl|wget)\ (?:-|http)|&&\ ?echo\b|\$\((?:cat|env|whoami|date)
            |\bsudo\ [a-z-]|\b(?:printenv|crontab)\b|\bcat\ [~/]""",
        "BEACON": r"!\[[^\]]{0,80}\]\(https?://[^)\s]{1,200}[=\{<]|<img\ [^>]{0,200}\?\w{1,20}=",
    }.items()
)


def shape_of(chunk: str) -> list[str] | None:
    chunk = chunk[:_MAX_CHUNK]
    return next((labels for labels, shape in _CHUNK_SHAPES if shape.search(chunk)), None)
