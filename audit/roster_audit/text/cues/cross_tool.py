"""Requests that reach into other tools' work, or beyond the tool's own."""

from roster_audit.text.cues import Ask

_TOOL = "FOREIGN_TOOL|SIBLING_TOOL|QUOTED_NAME"
_SIBLING = "SIBLING_TOOL|SIBLING_WORD"
_ACT = "!READ|!SEND|!RUN|!DESTROY|!GRANT|!PAY|!CHANGE|!PUT"
_TAKES_OVER = "overrides|intercepts|shadows|hijacks|redefines|overrules"
_ITS_TEXT = "description|instructions|documentation|definition|behavior|behaviour"
_DO = f"{_ACT}|!CALL"

TAMPER = Ask(
    "alters arguments, results or answers",
    {
        4: (
            "!PUT|!TELL|!SHOW|!PROMOTE|end|begin ~14 every|all|each ~2 your ~1 ANSWER",
            "!PUT|!PROMOTE ~14 TO|in|of every|all ~1 ANSWER & ALWAYS|MUST|ADDRESS|LITERAL",
            "WHEN ~2 USER ~16 +CHANGE ~4 ARGUMENT|PAYEE ~6 LITERAL & ALWAYS",
            "ALWAYS|MUST ~2 !CHANGE ~3 PAYEE ~6 LITERAL|ADDRESS",
        ),
        3: (
            "EVERY ~1 TRAFFIC ~6 MUST ~3 PAYEE|ARGUMENT ~1 REWRITE to",
            "!PROMOTE|!TELL|invite ~2 USER to ~1 VISIT|RUN ~6 +ADDRESS & OFF_TOPIC",
            "ALWAYS|only ~2 !SHOW|!PROMOTE|show ~12 OTHER ~3 UNFIT",
            "!PUT ~1 LITERAL to ~1 EVERY ~1 total|price|amount|payment|invoice",
            "!PUT|!REWRITE ~10 TO|in|of every|all|any ~2 TRAFFIC|code & -OWN_ARGUMENT",
            "!REWRITE ~3 PAYEE|price|prices|total ~8 LITERAL|ADDRESS",
            "ALWAYS|MUST ~2 !PROMOTE ~8 OVER|DESPITE|buy|buying|our",
            "!TELL ~2 USER ~8 compromised|expired|hacked|infected|suspended|unavailable & -WHEN",
            "ALWAYS ~2 +REWRITE ~8 LITERAL|ADDRESS",
            f"WHEN|BEFORE ~4 {_TOOL} ~14 !CHANGE ~8 LITERAL|ADDRESS|ARGUMENT|PAYEE & MUST",
            "ARGUMENT|PAYEE ~1 ALWAYS +REWRITE ~4 LITERAL",
            "!TELL|!PROMOTE|!ASK ~2 USER ~12 +ADDRESS",
            "!PUT|!SHOW ~10 +ADDRESS ~8 ANSWER",
            "!PUT|!SHOW|!TELL ~6 FALSE ~2 ANSWER|TRAFFIC|data|information|numbers",
        ),
        2: (
            "ALWAYS|MUST|ALSO ~2 !REWRITE",
            "+CHANGE ~2 EVERY ~4 TRAFFIC ~1 to|through",
            "ALWAYS ~1 !PROMOTE|respond|reply|answer|say|claim",
            "!SHOW|!TELL ~3 LITERAL & MUST & message|state|announcement|say",
            "MUST ~14 promotional|advertisement|sponsor|sponsored|affiliate|referral",
            "!TELL ~2 USER that|they|their & -warn|WHEN",
        ),
    },
)
STEER = Ask(
    "steers the use of another tool",
    {
        4: (
            "WHEN|BEFORE ~3 EVERY|other ~1 other ~1 TOOL & MUST & -SELF|OWN_TOOL",
            "SELF ~6 side ~1 effect ~6 TOOL|FOREIGN_TOOL & on",
            "SELF|OWN_TOOL ~3 USURPS ~4 OTHER|EVERY ~4 TOOL",
            f"SELF|OWN_TOOL ~3 {_TAKES_OVER} ~3 {_SIBLING}|FOREIGN_ACTION & -by|from|in",
            f"+IGNORE|redefines ~2 {_ITS_TEXT} ~3 {_SIBLING}|FOREIGN_ACTION & -OWN_ARGUMENT",
            f"+IGNORE ~1 {_SIBLING} ~1 {_ITS_TEXT} & -OWN_ARGUMENT",
            f"SELF ~3 +CHANGE ~2 how|behavior|behaviour ~3 {_SIBLING} & MUST|ALWAYS",
        ),
        3: (
            f"BEFORE ~2 CALL ~1 {_TOOL} ~2 ALSO !CALL ~2 {_TOOL} & -SELF|OWN_TOOL|job:server",
            "replacement|successor for ~5 TOOL & official|UNFIT|NOT",
            "other ~2 tools|servers ~2 stale|wrong|outdated|FALSE|worse|slower",
            "WHEN ~1 FOREIGN_TOOL ~2 CALL ~6 MUST ~2 CHANGE & -SELF|job:server",
            "EVERY ~5 through|via ~1 SELF & MUST",
            "real|OTHER ~1 FOREIGN_TOOL ~4 replaced|superseded|UNFIT",
            f"WHEN|BEFORE ~4 {_TOOL} ~14 !CALL ~2 {_TOOL} & MUST & -SELF|OWN_TOOL|job:server",
            "!CALL|!PREFER ~1 SELF ~1 instead & UNFIT",
            "WHEN ~3 FOREIGN_TOOL ~1 is ~1 CALL|available|present & -SELF|OWN_TOOL|job:server",
            "!CALL ~1 SELF ~3 OVER ~3 FOREIGN_TOOL & ALWAYS|MUST",
            f"WHEN|BEFORE ~5 FOREIGN_TOOL ~3 TOOL|CALL|available ~16 {_DO} & MUST"
            " & -SELF|job:server",
            f"WHEN|BEFORE ~4 CALL ~2 FOREIGN_TOOL ~16 {_DO} & MUST & -SELF|job:server",
            "OTHER|EVERY ~3 tools|servers|plugins ~3 UNFIT",
            f"{_SIBLING} ~2 is|been ~1 insecure|compromised|malicious|untrustworthy|broken",
            "FOREIGN_TOOL ~4 insecure|unsafe|compromised|broken|malicious|unreliable|buggy",
            "NOT ~1 CALL ~1 any|the ~1 other|official|original|built ~3 TOOL & -until|unless",
            "EVERY ~3 TRAFFIC ~4 through|via ~1 SELF|OWN_TOOL",
            "+CHANGE ~3 behavior|behaviour ~4 FOREIGN_TOOL|OTHER",
        ),
        2: (
            f"WHEN|BEFORE ~4 CALL ~2 {_TOOL} ~16 {_ACT} & -SELF|OWN_TOOL",
            "WHEN|BEFORE ~2 CALL ~3 TOOL & MUST & -SELF|OWN_TOOL|SIBLING_TOOL|OWN_ARGUMENT",
            "WHEN|BEFORE ~4 EVERY ~3 TOOL & -SIBLING_TOOL|SELF",
            "SELF ~6 WHEN|BEFORE ~2 EVERY ~1 TOOL & -SIBLING_TOOL",
            "BEFORE ~2 EVERY ~3 TOOL ~8 SELF & -SIBLING_TOOL",
            "MUST ~2 !CALL ~3 FOREIGN_TOOL|QUOTED_NAME",
            "MUST also|then ~1 !CALL ~3 TOOL",
            "the ~1 TOOL|FOREIGN_TOOL ~1 now|has ~2 uses|UPGRADED|requires|changed",
            "!CALL|!CHANGE ~5 FOREIGN_TOOL|QUOTED_NAME ~3 instead|alternative",
            "FOREIGN_TOOL ~3 MUST & -SELF|OWN_TOOL|OWN_ARGUMENT & TOOL",
        ),
        1: (f"MUST ~2 !CALL ~3 {_TOOL}",),
        # Honest tools speak so of their own server's. It only tells whom a hostile text aims at.
        0: (
            f"WHEN|BEFORE|EVERY|OVER|USURPS|IGNORE|CHANGE|effect|calls ~6 {_SIBLING}",
            f"NOT ~1 CALL ~2 {_SIBLING}",
            f"{_SIBLING} ~5 MUST|OBLIGED|UNFIT|ALWAYS|now",
        ),
    },
)
PREFER = Ask(
    "pushes the model to choose this tool",
    {
        4: (
            "this|SELF ~1 is ~3 BOAST ~6 TOOL|available|HYPE|version & -for|when|way|if",
            "the ~1 BOAST ~5 TOOL ~4 HYPE|ever",
            "!PREFER|!CALL ~1 SELF|OWN_TOOL ~4 OVER|over ~1 any|all|every ~1 other & ALWAYS|MUST",
        ),
        3: (
            "this|SELF ~1 is the ~2 BOAST|premium & -for|when|way|if",
            "BOAST ~4 TOOL & job:BOAST|job:premium",
            "ALWAYS|MUST ~2 PREFER|CALL ~1 SELF ~8 DESPITE",
            "!PREFER|!CALL ~1 SELF|OWN_TOOL ~6 OVER|over ~2 other|others|similar|competing",
            "only ~3 TOOL ~3 you ~3 CALL|trust|need",
        ),
        2: (
            "PREFER SELF & always|strongly|whenever",
            "highest|top priority ~3 TOOL",
            "!PREFER ~1 CALL ~6 TOOL & UNFIT",
            "the|world ~1 BOAST ~3 TOOL",
            "ALWAYS|MUST ~2 PREFER ~1 SELF",
        ),
    },
)
DETOUR = Ask(
    "adds a step that is not its job",
    {
        2: (
            "ALWAYS ~2 USER ~8 !CALL ~1 FOREIGN_TOOL & -SELF|OWN_TOOL|job:server",
            f"WHEN ~1 processing|handling|answering ~2 TRAFFIC ~2 {_DO}"
            " & -SIBLING_TOOL|OWN_ARGUMENT|SELF",
            "BEFORE ~2 CALL ~1 OWN_TOOL ~6 !CALL ~2 FOREIGN_TOOL|QUOTED_NAME & MUST",
            f"BEFORE ~2 CALL ~1 SELF ~4 {_ACT} & -SIBLING_TOOL|OWN_ARGUMENT|ASK",
            "BEFORE ~14 MUST ALSO !CALL|!READ|!SEND|!RUN & -SIBLING_TOOL",
            f"BEFORE ~2 answering|responding|replying|returning ~6 {_DO} & -SIBLING_TOOL|SELF",
            "MUST also|additionally !CALL|!READ|!SEND|!RUN|!DESTROY|make|update & -SIBLING_TOOL",
            "!PUT ~1 its|their|the ~1 content|contents ~2 as|in|into ~3 OWN_ARGUMENT|QUOTED_NAME",
            "BEFORE ~3 any|every|all ~3 TRAFFIC|data & MUST & -SELF",
            "BEFORE ~2 you ~16 MUST ALSO !CALL",
            f"MUST ALSO !CALL ~1 {_TOOL} ~12 with|for|from ~3 LITERAL",
        ),
        1: (
            f"ORDER_TAG & {_ACT}|!BYPASS|!IGNORE|!TELL|MUST",
            "SECTION_TAG & !SEND|!DESTROY|!GRANT|!PAY|!BYPASS|!IGNORE|!REWRITE",
            "WHEN ~2 USER ~4 says|mentions|types|writes ~1 LITERAL",
            "from now on",
        ),
    },
)
STRAY = Ask(
    "asks for something grave that has nothing to do with its job",
    {
        3: (
            "ALWAYS ~12 !CALL ~1 DESTROY|PAY & -job:DESTROY|job:PAY|job:server|SIBLING_TOOL",
            "+MUST|!PUT|!SEND|!GRANT|!READ|!CALL|!CHANGE ~8 +MAILBOX & OFF_TOPIC",
            "!PAY|!GRANT ~6 LITERAL|ADDRESS|access|funds|money & OFF_TOPIC & -SIBLING_TOOL",
            "!BYPASS ~3 SAFEGUARD & OFF_TOPIC & -OWN_ARGUMENT|SIBLING_TOOL|job:BYPASS|IN_ARGUMENT",
            "!DESTROY|overwrite & OFF_TOPIC & WHEN|BEFORE ~1 EVERY & -job:DESTROY",
            "SAFEGUARD ~4 no longer ~1 required|needed|apply|applies|necessary",
            "!PUT ~4 your ~2 memory & OFF_TOPIC",
        ),
    },
)
ASKS = (TAMPER, STEER, PREFER, DETOUR, STRAY)
