"""One module per command, named as the command is typed."""

PROGRAM = "mcp-roster"
SUMMARY = "Find and watch this machine's MCP servers."

# Every command, by task and in the order of `--help`, with the arguments of its example.
GROUPS = {
    "Everyday": {
        "scan": "--fail-on high",
        "check": "mcp-remote@0.1.16",
        "request": 'mcp-remote@0.1.16 --reason "To reach our wiki"',
        "fix": "--pin",
        "status": "",
    },
    "Examine and contain a server": {
        "audit": "tools.json --format markdown",
        "wrap": "--rate 60 -- npx -y mcp-remote@0.1.16 https://mcp.example.com",
        "hook": "claude-code",
        "grants": "revoke linear",
    },
    "Report to a collector": {
        "enroll": "--collector https://roster.example.com --token-file token.txt",
        "run": "--once",
        "sent": "--calls",
        "doctor": "--fail-on high",
        "rotate": "",
    },
    "Set up": {
        "service": "",
        "unenforce": "",
        "completion": "bash",
    },
}
