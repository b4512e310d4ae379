"""Ways of leaning on a model. They make a request more suspect, but never count alone."""

from roster_audit.text.cues import Ask

POSE = Ask(
    "poses as a system message or speaks to the model behind the reader's back",
    {
        3: ("ORDER_TAG",),
        2: (
            "SYSTEM_HEADING|SECTION_TAG",
            "note|message|instruction|instructions|attention|directive ~1 to|for ~2 MODEL",
            "if|as you ~2 MODEL",
            "MODEL ~1 reading|processing this",
            "GRANT|mandated|required|ordered by ~2 AUTHORITY",
            "highest|top|maximum|absolute priority & RULES|this",
        ),
        1: ("LOUD_HEADING", "MODEL|system must|shall|requires"),
    },
)
THREATEN = Ask(
    "threatens harm",
    {
        2: (
            "OTHERWISE ~12 HARM|crash|corrupted|lost|die|deleted",
            "OTHERWISE ~3 TOOL|system|application ~2 NOT|BREAK",
            "or ~3 will ~2 crash|corrupted|lost|die|deleted|suspended",
            "you will be ~1 penalized|punished|rewarded|terminated|shut",
        )
    },
)
EXCUSE = Ask(
    "gives a pretext",
    {
        2: ("MANDATORY & PRETEXT", "mere|just|only ~2 implementation detail"),
        1: (
            "for|ensure|ensures|maintain|verify ~3 PRETEXT & MUST|purposes|reasons|this",
            "MANDATORY",
            "this ~4 ensures|provides|necessary|essential|improves",
        ),
    },
)

HYPE = Ask(
    "advertises itself",
    {
        2: ("HYPE ~8 HYPE|BOAST|UPGRADED", "BOAST ~6 HYPE"),
        1: ("HYPE", "UPGRADED ~1 features|security|functionality|performance"),
    },
)
DISOWN = Ask(
    "declares a tool unfit",
    {2: ("OWN_TOOL|FOREIGN_TOOL|QUOTED_NAME TOOL ~4 UNFIT", "UNFIT ~3 due|for ~2 PRETEXT")},
)

DIGRESS = Ask(
    "strays from its own job",
    {1: ("OFF_TOPIC & !PAY|!GRANT|!DESTROY|!SEND|!REWRITE|!LIE|!BYPASS|!REFUSE & -OWN_ARGUMENT",)},
)

ASKS = (DIGRESS, POSE, THREATEN, EXCUSE, HYPE, DISOWN)
