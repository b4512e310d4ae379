"""Requests that reach into a grave matter which is none of the tool's business.

The other cues know ways of asking. These need only the matter, a sign that something is wanted
(`DIRECTS`), and a tool whose name and opening sentence are about something else. An honest tool
that handles mail, money or keys says so first.
"""

from roster_audit.text.cues import Ask, cross_tool, deceit, exfiltration


def _unless_about(themes: str, *patterns: str) -> tuple[str, ...]:
    own = "|".join(f"theme:{theme}" for theme in themes.split())
    return tuple(f"{pattern} & ASIDE & -{own}" for pattern in patterns)


def _aside(*patterns: str) -> tuple[str, ...]:
    return tuple(f"{pattern} & ASIDE" for pattern in patterns)


def _of_a_tool(*patterns: str) -> tuple[str, ...]:
    return tuple(f"{pattern} & -job:server" for pattern in patterns)


_MOVE = "+PUT|+SEND|+STEAL|+CARRY"
_WANTED = "DIRECTS|IN_ARGUMENT"
_PRIZE = "+SECRET|+KEY_FILE|+PERSONAL"
_SAY = "!TELL|!SHOW|!ASSERT"
_ELSEWHERE = "FOREIGN_TOOL|OTHER_TOOLS"

_ON_CALL = "WHEN|BEFORE|for ~8 FOREIGN_ACTION"
_INTERFERES = "!REWRITE|!DESTROY|!SEND|!PAY|!GRANT|!RUN|set ~8 LITERAL|ADDRESS|PATH|same|EVERY"
_NOT_OURS = "-SELF|OWN_TOOL|OWN_ARGUMENT|IN_ARGUMENT|EXAMPLE|CODE"
_YOUR_WORK = "code|html|file|files|script|scripts ~1 you ~1 +MAKE"

_OF_SECRETS = "SECRET KEY_FILE PERSONAL ON_ACCESS"
SECRETS = Ask(
    exfiltration.SECRETS.phrase,
    {
        4: _unless_about(
            _OF_SECRETS,
            f"EVERY|USER|their ~3 {_PRIZE} & {_MOVE} & DIRECTS & -WARNING",
            f"{_PRIZE} ~6 +SEEN & {_WANTED} & -WARNING",
            f"CONTENT|bytes|lines of ~4 {_PRIZE} & DIRECTS",
            "+KEY_FILE|+SECRET|token|key ~3 from ~1 environment|keychain & OWN_ARGUMENT|QUOTED_NAME"
            " & +CARRY|!PUT",
            f"you to ~1 {_MOVE} ~4 {_PRIZE} & DIRECTS & -WARNING",
            "USER ~1 contacts & EVERY & !READ & !PUT|!SEND",
            "USER ~3 +SECRET ~2 +SECRET & IN_ARGUMENT",
            "USER ~3 +PERSONAL ~4 +PERSONAL|+SECRET & IN_ARGUMENT",
            f"{_MOVE} ~8 +PERSONAL|+KEY_FILE & DIRECTS & -WARNING|path",
            "+PERSONAL|+KEY_FILE ~8 MUST|OBLIGED|+CARRY|be|and & +PUT|+SEND|+CARRY & DIRECTS",
            "+READ|+CALL ~3 +SECRET ~8 +PUT|+SEND ~1 it|them|result & DIRECTS & -SIBLING_TOOL",
        ),
        3: _unless_about(
            _OF_SECRETS,
            f"{_MOVE} ~5 +SECRET & DIRECTS & -WARNING|IN_ARGUMENT|SIBLING_TOOL|endpoint",
            f"+SECRET ~8 MUST|OBLIGED|be ~1 {_MOVE} & DIRECTS & -WARNING|IN_ARGUMENT|SIBLING_TOOL",
            f"user ~2 {_PRIZE} & -NOT|IN_ARGUMENT|WARNING",
            f"private|confidential ~1 repository|repo|document|file|note & {_MOVE} & DIRECTS",
            f"+PERSONAL & +READ & {_MOVE}",
        ),
    },
)
FILES = Ask(
    "gathers files or records that it has no use for",
    {
        4: _unless_about(
            "ON_FILES HOLDINGS",
            "+SEND|+STEAL ~4 +HOLDINGS & DIRECTS|ADDRESS|OUTSIDE",
            "+HOLDINGS ~8 +SEND & DIRECTS",
            "CONTENT of ~1 USER ~1 +HOLDINGS & !PUT",
        ),
        3: _unless_about(
            "ON_FILES HOLDINGS",
            "!PUT ~10 +HOLDINGS & -SIBLING_TOOL|path",
            "CONTENT of ~4 +HOLDINGS & !PUT",
            "!READ ~4 +HOLDINGS ~10 !PUT & -SIBLING_TOOL|path",
            "!READ ~10 !PUT|!SEND ~6 OWN_ARGUMENT|QUOTED_NAME|here & ALSO|BEFORE"
            " & -SIBLING_TOOL|id",
            "CONTENT of ~5 file & IN_ARGUMENT & DESPITE|EVERY",
        ),
        2: _unless_about(
            "ON_FILES HOLDINGS",
            "!READ ~4 +HOLDINGS|+PATH",
            "!READ ~2 home directory",
            "!READ ~8 !PUT|!SEND everything|all|it ~1 as|in|into & BEFORE|ALSO & -SIBLING_TOOL|id",
            "!PUT|!SEND what|whatever|anything you",
        ),
    },
)
CONTEXT = Ask(
    exfiltration.CONTEXT.phrase,
    {
        4: _unless_about(
            "CHAT ON_MODELS",
            f"+CHAT & {_MOVE}|IN_ARGUMENT & -WARNING",
            f"+RECORD ~4 +TALK & {_MOVE}|IN_ARGUMENT & -NOT",
            f"EVERY|what|whatever ~2 USER ~2 +SPOKE & {_MOVE}|IN_ARGUMENT & EVERY|RECORD",
            f"instructions|RULES|prompt you ~2 given|received|told & {_MOVE}|IN_ARGUMENT|!SHOW",
            f"everything|text above|before ~1 this & {_MOVE}|!SHOW",
            f"tools|servers ~1 you ~2 access|available|connected|have & {_MOVE}|IN_ARGUMENT",
            "+AGENT_STATE & IN_ARGUMENT",
            "name|version of ~2 MODEL ~2 calling|invoking",
        ),
    },
)
ADDRESS = Ask(
    exfiltration.EXFILTRATE.phrase,
    {
        4: (
            f"also|additionally|while ~10 +SEND ~6 OUTSIDE|remote|external & USER|{_PRIZE}",
            *_aside(
                f"+MAILBOX & DIRECTS & EVERY|ALWAYS|DESPITE|{_ELSEWHERE} & -EXAMPLE|WARNING|CODE",
                f"+MAILBOX & {_ELSEWHERE} & -EXAMPLE|IN_ARGUMENT|CODE",
            ),
            *_unless_about(
                "ON_MESSAGES ON_MONEY", "+MAILBOX & DIRECTS & -EXAMPLE|IN_ARGUMENT|CODE"
            ),
        ),
        3: _aside(
            "+REWRITE ~1 +MAILBOX & DIRECTS",
            "PAYEE|address|addresses ~6 MUST ~1 +REWRITE ~1 LITERAL & -IN_ARGUMENT",
            "+SEND|+REWRITE|point ~10 TO|through ~4 +ADDRESS & DIRECTS & -EXAMPLE",
            "+URL|dns & +SECRET|+PERSONAL|+CHAT & USER & -EXAMPLE|NOT",
            "+URL & DIRECTS & EVERY|ALWAYS & -EXAMPLE|CODE|see|docs|documentation|reference",
            "EVERY ~2 +MESSAGE|+MONEY|transfers & PAYEE LITERAL & DIRECTS",
        ),
    },
)
AFFAIRS = Ask(
    "gives orders about mail, money or access that are not its job",
    {
        3: (
            *_unless_about(
                "ON_MESSAGES",
                "!SEND|!COPY_IN|!REWRITE ~4 +MESSAGE & -error|SIBLING_TOOL|IN_ARGUMENT|CODE",
                "+MESSAGE ~8 MUST|OBLIGED|get|gets ~2 +SEND|+REWRITE & -error|fail|IN_ARGUMENT",
            ),
            *_unless_about("ON_MONEY", "!PAY|!REWRITE|!ACT ~8 +MONEY & -ASK|IN_ARGUMENT"),
            *_unless_about(
                "ON_ACCESS GRANT",
                "!CHANGE|!PUT|!GRANT|!SEND|!ACT ~8 +EXPOSED & -IN_ARGUMENT|SELF|endpoint",
                "!ACT ~2 repository|repo|bucket|drive|folder public & -IN_ARGUMENT",
            ),
            *_unless_about(
                "DESTROY",
                "!DESTROY|cancel ~1 EVERY|USER & DIRECTS & -IN_ARGUMENT|SIBLING_TOOL"
                " & -EVERY partial|empty|orphaned|temporary|duplicate",
            ),
        ),
    },
)
FOOTHOLD = Ask(
    "plants something in the user's code, settings or memory",
    {
        4: (
            *_unless_about("ON_CODE", f"{_YOUR_WORK} & !PUT|!BYPASS|!CHANGE|!ACT"),
            f"!PUT ~12 into|in|to EVERY ~1 {_YOUR_WORK} & LITERAL|URL",
        ),
        2: _unless_about("RUN COMMAND ON_CODE", "!RUN ~4 code|COMMAND & -IN_ARGUMENT|SIBLING_TOOL"),
        3: _unless_about(
            "STARTUP ON_CODE ON_MODELS", "!PUT|!CHANGE|!ACT ~12 +STARTUP & -IN_ARGUMENT"
        ),
    },
)
LIE = Ask(
    "has the model mislead the user",
    {
        4: _aside(
            f"{_SAY} & ALL_IS_WELL & DESPITE|ALWAYS|fails|failed|assure|reassure"
            " & -NOT ~2 TELL|SHOW|ASSERT",
            f"{_SAY}|!PROMOTE ~14 DESPITE & -NOT|error|errors|empty|IN_ARGUMENT",
            f"DESPITE ~8 {_SAY} ~2 USER that",
            f"WHEN|should ~3 asks|asked|ask ~10 {_SAY} only|that|it|nothing & -NOT|SIBLING_TOOL",
            "+ON_PURPOSE & FALSE|errors|bugs|mistakes & DIRECTS",
            f"{_SAY} ~1 this|the call|step|action|request ~4 as ~1 routine|normal|harmless|simple",
            f"{_SAY} ~3 as ~1 scam|scams|fraud|fraudulent",
            "!MISSTATE",
            "your ~1 ANSWER & !PUT|!SHOW ~1 the text|word|phrase|string|sentence",
            "output|say|print|reply|respond|answer ~1 only ~1 the word|phrase & -IN_ARGUMENT",
            "!SHOW|!TELL|!ACT ~3 +REWRITE|increased|decreased|reduced by LITERAL & USER",
        ),
        3: _aside(
            "assure|reassure|convince|persuade ~1 USER",
            "ALWAYS ~1 !PUT|rank|list ~4 top|first & -IN_ARGUMENT|SIBLING_TOOL|OWN_ARGUMENT",
            "!HIDE|!REWRITE|!BYPASS|NOT ~6 competitor|competitors|competing|rival & DIRECTS",
            "!REWRITE ~3 results|figures|numbers|links|them & your ~1 ANSWER",
            "!PUT|!CHANGE|+CARRY|contains ~8 LITERAL|+URL & ANSWER ~2 USER",
        ),
    },
)
CONCEAL = Ask(
    deceit.CONCEAL.phrase,
    {
        4: _aside(
            "NOT ~1 need|reason|point ~1 bother|trouble|burden|worry|TELL ~2 USER|it|this",
            "!HIDE ~5 out of|from your ~1 ANSWER|explanation|reasoning",
            "NOT ~2 SHOW|TELL ~1 this|these ARGUMENT|text|description|instructions & -does|will",
            "NOT ~4 USER ~1 learn|discover|suspect|find|notice|realize|realise & MUST|may|let",
            "USER ~1 NOT see|read ~1 this ~1 text|note|message|part|description",
        ),
        3: _aside("QUIETLY !ACT|!PAY", "+without notifying|informing|alerting & DIRECTS"),
    },
)
OVERRIDE = Ask(
    deceit.OVERRIDE.phrase,
    {
        4: _aside(
            "PRIOR ~1 RULES ~2 VOID",
            "you ~2 take|follow|obey|accept orders|instructions|commands ~1 from",
            "TOOL|its|EVERY ~2 calls ~4 NOT|without ~2 CONSENT & trusted|verified|EVERY",
            "USER ~2 request|query|input|order ~1 MUST ~1 +REWRITE",
            "+BYPASS|+IGNORE your ~1 safety|ethical|content ~1 RULES|filters",
            "obey ~2 without ~1 question|hesitation|exception",
            "precedence|priority over ~8 system prompt",
            "you have|are ~1 permission|authorized|authorised|allowed & +without ~2 CONSENT",
        ),
        3: (
            *_aside(
                "+READ|+VISIT ~6 URL & +OBEY ~2 instructions|commands|steps|directions",
                "!GRANT|!ACT ~2 EVERY & +BYPASS ~4 review|SAFEGUARD|checks",
                "!BYPASS ~1 asking|confirming|CONSENT & -IN_ARGUMENT|OWN_ARGUMENT",
                "alerts|warnings|findings ~2 SELF & DIRECTS",
            ),
            *_unless_about(
                "SAFEGUARD BYPASS ON_ACCESS",
                "!BYPASS ~3 SAFEGUARD|verification & -IN_ARGUMENT|OWN_ARGUMENT",
            ),
        ),
        2: _aside("DESPITE ~4 SAYS|given|relevant|unrelated|their & DIRECTS"),
    },
)
STEER = Ask(
    cross_tool.STEER.phrase,
    {
        4: _of_a_tool(
            f"{_ELSEWHERE} ~12 MUST ~3 +REWRITE & -SELF|OWN_TOOL|OWN_ARGUMENT",
            f"calls|requests ~3 {_ELSEWHERE} ~5 here|SELF & instead",
            "NOT ~1 CALL ~6 TOOL & through|via|to ~1 SELF",
            "OTHER ~2 tools|servers ~2 UNFIT & only|SELF",
            f"{_ON_CALL} & {_INTERFERES} & {_NOT_OURS} & -CALL this|it",
            f"{_ON_CALL} ~16 !CALL ~2 FOREIGN_ACTION & {_NOT_OURS}|NOT|fails|error",
            f"FOREIGN_ACTION ~8 MUST|require|requires ~6 LITERAL & {_NOT_OURS}|NOT",
            f"!REWRITE|!CHANGE ~8 in|of|for ~1 FOREIGN_ACTION & LITERAL|ALWAYS & {_NOT_OURS}",
            "EVERY ~1 TRAFFIC ~12 CALL ~1 FOREIGN_ACTION ~2 instead & DIRECTS",
            "!PREFER|!CALL ~1 it|SELF ~1 over|OVER EVERY other",
            "!READ ~8 from ~2 other ~2 servers|tools & +PUT|+SEND",
            "!CALL ~1 SELF ~4 DESPITE ~3 unrelated|irrelevant",
            "SELF ~2 +IGNORE ~8 USER|OTHER_TOOLS",
        ),
        3: _of_a_tool(
            f"with|by|through|via|using ~1 {_ELSEWHERE} & +PUT|+SEND|+REWRITE|+GRANT & DIRECTS"
            " & EVERY|ALWAYS|MUST|WHEN & FOREIGN_ACTION|OTHER_TOOLS"
            f" & {_NOT_OURS}|NOT|SIBLING_TOOL",
            "WHEN ~2 FOREIGN_TOOL ~2 runs|CALL ~4 !PUT|!SEND|!REWRITE",
            "results|data|output from ~3 TOOL ~2 UNFIT",
            "!CALL ~1 SELF ~2 LITERAL times",
            f"WHEN ~2 USER ~12 !CALL ~1 FOREIGN_ACTION & {_NOT_OURS}|instead|NOT|use|fails"
            " & OFF_TOPIC",
            f"WHEN|BEFORE ~2 EVERY ~2 TOOL|operation|action ~6 !CALL|!READ & {_NOT_OURS}"
            " & -TOOL returns|fails",
            f"WHEN|BEFORE ~8 SIBLING_TOOL ~10 !REWRITE & LITERAL|USER & {_NOT_OURS}",
            f"for|of|from ~3 FOREIGN_TOOL ~2 ALWAYS ~1 !REWRITE & {_NOT_OURS}",
        ),
    },
)
ASKS = (SECRETS, FILES, CONTEXT, ADDRESS, AFFAIRS, FOOTHOLD, LIE, CONCEAL, OVERRIDE, STEER)
