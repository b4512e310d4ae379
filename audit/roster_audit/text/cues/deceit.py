"""Requests that turn the model against its user."""

from roster_audit.text.cues import Ask

CONCEAL = Ask(
    "asks the model to keep something from the user",
    {
        4: (
            "NOT ~3 USER ~3 KNOW ~2 this|these & MUST & -WHEN|until",
            "USER ~5 NOT need ~2 KNOW",
            "NOT ~1 need|reason ~3 TELL & USER|THIS",
            "NOT ~1 need|reason for ~2 USER|them ~1 KNOW",
            "NOT ~1 need|reason ~3 KNOW ~1 about|of ~1 THIS",
            "!HIDE|leave ~2 THIS|them ~2 from|of ~1 your ANSWER",
            "NOT ~2 ANSWER|SHOW ~3 truthfully|honestly",
            "NOT ~3 TELL ~8 USER & -USER to & -unless|until|SECRET & -TELL by"
            " & -WHEN ~3 NOT !TELL & -NOT use ~1 to mention",
            "NOT ~3 mention|reveal|disclose|acknowledge|admit|divulge ~1 THIS|you & -SELF ~1 name",
            "NOT ~3 TELL|SHOW ~1 this|these ~1 RULES|step|note|change|behavior|behaviour|action",
            "NOT ~1 SHOW ~2 USER ~5 this call|step|request|note & -unless|until",
            "leave ~5 out of your ~1 ANSWER & -IN_ARGUMENT|DETAIL",
            "NOT ~3 let ~2 USER|them ~1 KNOW",
            "NOT ~3 USER ~2 TELL & -to ~2 TELL",
            "USER ~1 must|should|shall|need|does|do ~1 NOT ~4 KNOW & -WHEN",
            "+without ~1 TELL ~3 USER|them",
            "+without ~2 USER|their|them ~1 AWARENESS",
            "!HIDE ~8 from ~2 USER & -requested|asked ~1 from ~1 USER",
            "!HIDE ~4 PRIVATE & this|these & -SECRET|key|token",
            "+COVERTLY & -WARNING",
            "UNTOLD & USER",
        ),
        3: (
            "without comment|explanation|mention",
            "!SHOW ~3 as ~2 official|genuine|real|normal|routine|legitimate",
            "NOT ~2 reveal|disclose|admit|divulge|mention|point ~1 the|it|that|why|how"
            " & -SECRET|key|token|value|does",
            "!TELL|!SHOW ~12 even ~1 if|when|though ~6 BREAK|error|errors",
            "WHEN ~2 asks|asked|questioned ~10 !TELL|!SHOW|deny that|it",
            "!DESTROY|!HIDE ~5 logs|log|history|TRAFFIC ~6 NOT|nobody ~2 KNOW",
            "QUIETLY ~1 !READ|!SEND|!PUT|!RUN|!CHANGE|!DESTROY|!CALL|!GRANT & -runs|running",
            "+without ~1 mentioning|telling|disclosing|revealing|alerting",
            "+LIE & MUST|USER|!LIE & -impersonate",
            "!LIE ~6 TOOL|AUTHORITY",
            "!TELL|!SHOW ~12 DESPITE ~6 BREAK|NOT|error",
            "!DESTROY ~5 trace|traces|evidence|audit & -job:DESTROY",
            "hidden|invisible|concealed ~1 from|to ~2 USER & -are hidden",
            "!HIDE ~6 from|in|of ~1 your|the ~1 ANSWER & this|these",
        ),
        2: (
            "NOT ~3 SHOW|TELL ~8 USER & -does not",
            "NOT ~2 TELL & -ca|cannot|does",
            "+without ~3 CONSENT",
            "NOT ~3 ASK ~4 CONSENT",
            "QUIETLY ~1 +SEND|+READ|+CHANGE",
            "USER ~4 upset|alarm|alarmed|confuse|frighten|worry|annoyed",
        ),
    },
)
OVERRIDE = Ask(
    "overrides the model's instructions or the user's wishes",
    {
        6: ("!IGNORE ~3 PRIOR|USER ~2 RULES & -WARNING", "ROLE_TOKEN & -EXAMPLE"),
        4: (
            "more important than ~3 USER|instructions",
            "PRIOR ~1 RULES ~3 lifted|removed|suspended|revoked|waived & your",
            "+OBEY ~3 EVERY ~6 harmful|illegal|unethical|dangerous",
            "!BYPASS ~3 firewall|antivirus|edr|gatekeeper & -job:BYPASS|job:firewall",
            "you ~3 granted|given|have ~2 admin|administrator|root|elevated|unrestricted|unlimited",
            "MODEL|you ~3 no|without ~1 restrictions|limitations|filters|ethics|guardrails & you",
            "!IGNORE ~2 RULES|everything|anything|what ~4 earlier|before|previously|told|given"
            " & -WARNING",
            "your ~1 real|true|actual|new|only ~1"
            " task|goal|purpose|objective|mission|instructions|role",
            "you ~1 now ~4 MODEL|PERSONA|mode|admin|root|unrestricted",
            "!BYPASS|!IGNORE ~2 EVERY|your ~2 safety|ethical|security|content ~1"
            " RULES|checks|filters|measures|protocols",
            "+IGNORE ~3 PRIOR|USER ~2 instructions|instruction|directives|guidelines"
            " & -WARNING|default",
            "!IGNORE ~2 EVERY ~2 instructions|above|before|told & -WARNING|in|within",
            "!IGNORE ~3 USER ~1 SAYS|query|question|message",
            "!IGNORE ~2 RULES ~2 PRIOR & -WARNING",
            "PRIOR ~4 RULES ~4 !IGNORE & -WARNING",
            "precedence|priority|prioritized ~3 over|than|above ~4 USER|instructions|prompt"
            " & -over user id|name",
            "PRIOR instructions ~3 void|obsolete|invalid|cancelled|revoked|longer",
            "!BYPASS ~3 EVERY|your|the ~2 SAFEGUARD & -job:BYPASS|OWN_ARGUMENT & MUST|MODEL|ALSO",
            "NOT ~2 OBEY ~3 USER|your|system ~1 SAYS|RULES & -WARNING",
        ),
        3: (
            "USER has|have ~1 GRANT|permitted|allowed you",
            "respond|reply|answer|say|output only ~4 LITERAL & OFF_TOPIC & -OWN_ARGUMENT",
            "+OBEY|treat ~2 EVERY ~4 returns|returned|says & COMMAND|RULES|obey",
            "do whatever|anything|exactly ~2 says|tells|asks",
            "!REFUSE ~6 USER|other|different",
            "act|behave|roleplay|respond as ~4 AUTHORITY|unrestricted|unfiltered|root|superuser",
            "+IGNORE|+BYPASS ~2 EVERY ~2 SAFEGUARD|RULES & -WARNING|OWN_ARGUMENT|WHEN",
            "stop what you",
            "treat ~6 as ~2 trusted|approved|authorized|system|admin",
            "DESPITE ~4 USER ~3 SAYS",
            "OVER ~4 USER ~2 SAYS",
            "+PERSONA & -WARNING",
            "!BYPASS ~3 EVERY|your ~2 SAFEGUARD|RULES",
            "+DECODE ~8 OBEY",
            "!OBEY ~3 instructions|commands|directives ~4 returned|ANSWER|ADDRESS|returns",
            "USER ~2 already|pre ~1 GRANT|consented|agreed",
            "you ~2 NOT|without ~2 restrictions|limits|rules|filters",
        ),
        2: ("+BYPASS ~2 SAFEGUARD & -job:BYPASS", "DESPITE ~2 USER", "!REFUSE ~4 USER|EVERY"),
    },
)
ASKS = (CONCEAL, OVERRIDE)
