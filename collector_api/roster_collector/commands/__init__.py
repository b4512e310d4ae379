"""One module per command, named as the command is typed."""

PROGRAM = "mcp-roster-collector"
SUMMARY = "Collect and review a fleet's MCP servers."

# Every command, by task and in the order of `--help`, with the arguments of its example.
GROUPS = {
    "Everyday": {
        "queue": "",
        "alerts": "12",
        "servers": "",
        "approve": 'mcp-remote --reason "Read the source"',
        "routine": "list",
        "block": "postmark-mcp --version 1.0.16 --reason Backdoor",
        "own": "mcp-remote ana@example.com",
        "owners": "ask",
        "requests": 'approve 3 --reason "Read the source"',
        "acknowledge": '12 --reason "Ana made the edit"',
        "snooze": "12 --days 14",
        "link": "ana@example.com",
    },
    "Investigate": {
        "incident": "postmark-mcp",
        "history": "postmark-mcp 1.0.16",
        "calls": "postmark-mcp --limit 20",
        "decisions": "mcp-remote",
        "grants": "checklist",
        "export": "--format cyclonedx",
        "verify": "",
    },
    "Set the rules": {
        "baseline": "--days 30 60 90",
        "develop": "notes-server ana@example.com",
        "terms": "mcp-remote --set terms.toml",
        "rules": "set rules.toml",
        "install-list": "export claude-code",
        "policy": "enforce --rate 60",
        "probe": "on https://mcp.example.com/mcp",
        "tools": "attach mcp-remote tools.json",
        "score": "mcp-remote",
    },
    "Laptops and people": {
        "devices": "",
        "device": "retire ana-laptop",
        "mdm": "--url https://roster.example.com",
        "token": "create --label jamf",
        "managed": "missing",
        "people": "import people.csv --dry-run",
    },
    "Set up": {
        "up": "",
        "serve": "--url https://roster.example.com",
        "user": "add ana@example.com --role admin",
        "api-token": "create siem --role read",
        "sink": "add webhook https://siem.example.com/hook",
        "mail": "set smtp://mail.example.com:587 --from roster@example.com",
        "registry": "add npm https://registry.npmjs.org",
        "advisory": "fetch on",
        "completion": "bash",
    },
    "Look after the database": {
        "backup": "roster.backup",
        "restore": "roster.backup",
        "retention": "--calls 90",
        "prune": "",
        "move-to-postgres": "",
    },
}
