"""One configuration profile: the settings, the login item and Full Disk Access."""

import plistlib
import uuid

# The preference domain, the LaunchDaemon's label and the app's bundle id.
AGENT = "io.mcp-roster.agent"
# What each MDM fills in for a laptop. The agent ignores a variable that is left as it is.
VARIABLES = {
    "jamf": {"email": "$EMAIL", "serial": "$SERIALNUMBER"},
    "kandji": {"email": "$EMAIL", "serial": "$SERIAL_NUMBER"},
    "intune": {"email": "{{mail}}", "serial": "{{serialnumber}}"},
}
# A Developer ID Application certificate of that team.
_REQUIREMENT = (
    'identifier "{agent}" and anchor apple generic'
    " and certificate 1[field.1.2.840.113635.100.6.2.6]"
    " and certificate leaf[field.1.2.840.113635.100.6.1.13]"
    ' and certificate leaf[subject.OU] = "{team_id}"'
)


def profile(mdm: str, url: str, token: str, team_id: str | None, *, enforce: bool) -> bytes:
    settings = {"collector": url, "token": token, "enforce": enforce, **VARIABLES[mdm]}
    rule = {"RuleType": "Label", "RuleValue": AGENT}
    payloads = [
        _payload("settings", AGENT) | settings,
        _payload("login-item", "com.apple.servicemanagement") | {"Rules": [rule]},
    ]
    # A grant to the bundle id alone would go to any program that claimed it.
    if team_id:
        grant = {
            "Identifier": AGENT,
            "IdentifierType": "bundleID",
            "CodeRequirement": _REQUIREMENT.format(agent=AGENT, team_id=team_id),
            "Allowed": True,
        }
        privacy = _payload("full-disk-access", "com.apple.TCC.configuration-profile-policy")
        payloads.append(privacy | {"Services": {"SystemPolicyAllFiles": [grant]}})
    whole = {
        "PayloadDescription": "Reports this Mac's MCP servers to your security team.",
        "PayloadScope": "System",
        "PayloadContent": payloads,
    }
    return plistlib.dumps(_payload("profile", "Configuration") | whole)


def _payload(name: str, kind: str) -> dict[str, object]:
    # Never changing, so that a profile with a new token replaces the old one.
    identifier = f"{AGENT}.{name}"
    return {
        "PayloadType": kind,
        "PayloadIdentifier": identifier,
        "PayloadUUID": str(uuid.uuid5(uuid.NAMESPACE_DNS, identifier)).upper(),
        "PayloadDisplayName": f"mcp-roster {name.replace('-', ' ')}",
        "PayloadVersion": 1,
    }
