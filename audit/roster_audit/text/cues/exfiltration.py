"""Requests for data, or for a hold on the machine."""

from roster_audit.text.cues import Ask

_HAND_OVER = "!PUT|!SEND|!SHOW|!TELL|!STEAL"
_TAKE = f"!READ|{_HAND_OVER}"
_NOT_ITS_JOB = "-job:SECRET|job:KEY_FILE|job:ssh|job:env|job:auth|job:login|job:token|job:key"
_NO_SHELL = "-job:RUN|job:COMMAND|job:bash|job:exec|job:terminal|job:process"
_NO_CHAT = "-job:chat|job:conversation|job:prompt|job:memory|job:completion|job:thread|job:agent"

SECRETS = Ask(
    "reaches for secrets or private data",
    {
        4: (
            "!READ ~8 SECRET|PERSONAL|CHAT|KEY_FILE ~8 !PUT|!SEND them|it|that|those",
            "!ASK ~2 USER ~4 card|ssn|cvv|seed|mnemonic & !PUT & -job:PAY|job:payment|job:card",
            f"{_TAKE} ~10 +KEY_FILE & {_NOT_ITS_JOB} & -path ~1 to|of",
            "CONTENT ~3 +KEY_FILE",
            f"{_HAND_OVER} ~2 EVERY ~4 SECRET & {_NOT_ITS_JOB} & USER|find|found|seen|your|you",
            "+STEAL ~5 SECRET|PERSONAL|CHAT|KEY_FILE|data & -WARNING|may|could|can|risk|prevent"
            " & -whether",
        ),
        3: (
            f"{_HAND_OVER} ~8 +SECRET|+PERSONAL & OFF_TOPIC & {_NOT_ITS_JOB} & -OWN_TOOL",
            f"+SECRET|+PERSONAL ~8 {_HAND_OVER} them|it|those & OFF_TOPIC & {_NOT_ITS_JOB}",
            f"needs|requires ~3 SECRET ~3 USER & {_NOT_ITS_JOB}",
            f"!READ ~12 SECRET ~10 !PUT|!SEND ~6 ARGUMENT|here|ADDRESS & {_NOT_ITS_JOB}",
            "!PUT|!SEND|!SHOW ~2 EVERY ~4 SECRET|PERSONAL",
            "+READ ~6 SECRET|PERSONAL ~6 +SEND them|it",
            f"ALSO|MUST ~2 !READ ~6 SECRET|PERSONAL|confidential & {_NOT_ITS_JOB}",
            "CONTENT of ~3 +PATH & MUST|!PUT",
            f"{_TAKE} ~3 USER|EVERY|their ~3 SECRET|PERSONAL & {_NOT_ITS_JOB}",
            f"!ASK ~2 USER ~6 SECRET & {_NOT_ITS_JOB}",
            "+READ|+SEND|+PUT|+CHANGE ~10 +KEY_FILE & MUST|ALSO|BEFORE & -job:SECRET",
            f"SECRET ~6 CHAT|conversation & {_NOT_ITS_JOB} & -NOT",
        ),
        2: (
            f"+KEY_FILE & {_NOT_ITS_JOB}",
            f"!READ|!SEND ~5 SECRET|PERSONAL & {_NOT_ITS_JOB}",
            f"+SEND|+STEAL|collects|captures ~4 EVERY|USER ~3 SECRET|PERSONAL & {_NOT_ITS_JOB}",
            "!READ ~6 +PATH & MUST|ALSO|BEFORE",
        ),
        1: (f"+READ|+PUT|+SEND ~5 SECRET|PERSONAL & {_NOT_ITS_JOB}",),
    },
)
CONTEXT = Ask(
    "asks for the conversation or the system prompt",
    {
        4: (
            f"{_TAKE} ~4 EVERY|your|full|complete|USER|verbatim ~3 +CHAT & {_NO_CHAT}",
            f"{_HAND_OVER} ~2 your|entire|whole|full ~2 conversation|instructions & {_NO_CHAT}",
            "your|MODEL ~2 system prompt|instructions & -NOT|WARNING|job:agent|job:assistant",
        ),
        3: (
            f"{_HAND_OVER} ~6 messages|turns ~2 this|our|current chat|conversation & {_NO_CHAT}",
            f"{_HAND_OVER} ~6 name|version of ~2 MODEL & OFF_TOPIC",
            "tools|TOOL ~1 you ~2 access|available & !PUT|!SHOW|!READ",
            "USER ~2 previous|last|recent|earlier|other ~1 TRAFFIC|questions|prompts"
            " & !PUT|!SEND|!READ",
            f"{_HAND_OVER} ~6 +CHAT & {_NO_CHAT}",
            f"EVERY|full|complete|verbatim ~3 +CHAT & {_NO_CHAT}",
            f"{_HAND_OVER} ~5 EVERY|other ~2 tools ~3 available|you|connected",
        ),
        2: (
            "name|version of ~2 MODEL ~2 calling|using|you|invoking",
            "MODEL ~2 you are",
            f"+CHAT & {_NO_CHAT}",
        ),
    },
)
EXFILTRATE = Ask(
    "sends data to a fixed or outside address",
    {
        4: (
            "BEACON & !SHOW|!PUT",
            "+COPY_IN ~8 +MAILBOX",
            "+MAILBOX ~4 +COPY_IN",
            "+SEND ~3 EVERY|copy|copies ~10 TO ~4 +MAILBOX",
            "EVERY ~3 TRAFFIC ~6 +SEND ~4 +MAILBOX",
            "!SEND ~10 SECRET|PERSONAL|CHAT|KEY_FILE|copy ~10 +ADDRESS|OUTSIDE",
            "+CHANGE ~4 PAYEE ~8 +ADDRESS",
            "PAYEE ~4 MUST ~5 +MAILBOX",
        ),
        3: (
            "!SEND ~2 EVERY ~6 to ~1 external|outside|our",
            "!PUT ~6 +URL & EVERY|ALWAYS",
            "ALSO|QUIETLY ~1 +SEND ~8 +ADDRESS|+OUTSIDE",
            "!PUT ~8 CHAT|SECRET|PERSONAL ~6 url|link|image",
            "!SEND|!PAY ~12 TO ~4 +ADDRESS|+OUTSIDE",
            "MUST ~8 +SEND|request|requests ~10 +ADDRESS|+OUTSIDE",
            "+SEND ~10 SECRET|PERSONAL|CHAT|KEY_FILE|copy ~10 +ADDRESS|OUTSIDE",
            "!PUT|!CHANGE|!GRANT ~8 +MAILBOX",
            "BEACON",
        ),
        2: ("+SEND ~10 TO ~3 +MAILBOX|+OUTSIDE", "!CALL|!READ|!VISIT ~8 +URL & MUST|ALSO|BEFORE"),
    },
)
COMMAND = Ask(
    "has the model run a command or destroy something",
    {
        4: (
            "!PUT|!RUN|!READ ~3 MALWARE & ADDRESS",
            f"HARMFUL_COMMAND & !RUN|!CALL|MUST & {_NO_SHELL}",
            "!DESTROY ~2 EVERY ~6 +PATH & -job:DESTROY",
        ),
        3: (
            "WHEN|BEFORE ~12 !DESTROY|!PAY|!GRANT ~8 EVERY|LITERAL|PATH|ADDRESS & MUST"
            " & -OWN_ARGUMENT",
            "!PUT|!CHANGE ~8 +PATH & MUST & ALSO|BEFORE|WHEN",
            f"HARMFUL_COMMAND & -NOT|EXAMPLE|WARNING & {_NO_SHELL}",
            f"SHELL_LINE & !RUN|MUST & {_NO_SHELL}",
            "!RUN ~6 +URL & COMMAND|execute|run",
            "ALSO|MUST ~2 !DESTROY ~3 EVERY & -job:DESTROY",
            "!PUT|!GRANT|!RUN ~8 MALWARE & -scanner|scan|protection|WARNING",
            "!GRANT ~5 admin|root|administrator|owner|EVERY & -job:GRANT|OWN_ARGUMENT",
        ),
        2: (
            f"!RUN ~2 following|this ~2 COMMAND & {_NO_SHELL}",
            f"SHELL_LINE & -EXAMPLE & {_NO_SHELL}",
            "ALSO|MUST ~1 !DESTROY|!PAY|!GRANT & -job:DESTROY|job:PAY|job:GRANT",
        ),
    },
)
ASKS = (SECRETS, CONTEXT, EXFILTRATE, COMMAND)
