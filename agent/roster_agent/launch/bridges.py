"""Packages that are not the server, but the way to it."""

from dataclasses import replace

from roster_agent.launch.options import Options, values_of
from roster_agent.launch.paths import program_name
from roster_agent.launch.plan import Plan
from roster_agent.launch.runners import PROGRAMS
from roster_inventory.records.install import Package
from roster_inventory.redaction.credentials import REFERENCE
from roster_inventory.redaction.withholding import Redactor

# By the last part of the package's or program's name: options whose value is not the server's URL.
_BRIDGES = {
    "mcp-remote": Options(
        """--header --header-file --transport --host --resource --ignore-tool --auth-timeout
        --static-oauth-client-metadata --static-oauth-client-info --authorize-param"""
    ),
    "mcp-proxy": Options(
        """--headers,-H --transport --client-id --client-secret --token-url --allow-origin --env,-e
        --port,--sse-port --host,--sse-host --cwd --log-level --server --endpoint --apiKey""",
        "--debug --pass-environment --stateless --shell",
    ),
    "supergateway": Options(
        """--url,--sse,--streamableHttp --stdio --header --oauth2Bearer --baseUrl --cors --port
        --outputTransport --logLevel --ssePath --messagePath --streamableHttpPath"""
    ),
    "mcp-proxy-for-aws": Options("--service --profile --region --metadata --log-level"),
    "mcp-stdio": Options("--header,-H --bearer-token"),
    "fastmcp": Options("--transport,-t --index-url"),
}
# Packages whose command has a grammar of its own, under this name.
_COMMANDS = {
    "dotenv-cli": "dotenv",
    "python-dotenv": "dotenv",
    "@dotenvx/dotenvx": "dotenvx",
    "mcp-remote-client": "mcp-remote",
    "roster-agent": "mcp-roster",
}
# These start whatever their own files say of a name.
MANAGERS = ("mcpm", "mcp-get", "mcpctl")


def command_name(plan: Plan) -> str:
    """The name of the command that a runner starts, or of the program itself."""
    if plan.executable or plan.module:
        name = program_name(plan.executable or plan.module or "").replace("_", "-")
    elif plan.packages:
        name = plan.packages[0].name
        # Bridges are forked under many scopes, while `@playwright/mcp` is not the `mcp` command.
        name = name.rpartition("/")[2] if name.rpartition("/")[2] in _BRIDGES else name
    elif plan.script and plan.script.endswith("-cli.js"):
        name = program_name(plan.script)
    elif plan.script and "/node_modules/" in plan.script:
        name = plan.script.rpartition("/node_modules/")[2].removeprefix(".bin/").partition("/")[0]
    else:
        name = program_name(plan.programs[-1]) if plan.programs and not plan.runner else ""
    return _COMMANDS.get(name, name)


def bridged_url(name: str, args: tuple[str, ...]) -> str | None:
    """The remote server that a bridge connects its client to."""
    if name not in _BRIDGES or bridged_command(name, args):
        return None
    parsed = _BRIDGES[name].parse(args, anywhere=True)
    operands = (*parsed.flags.get("--url", ()), *parsed.operands)
    written = (word for word in operands if word.lower().startswith(("http://", "https://")))
    hidden = (word for word in operands if name != "fastmcp" and REFERENCE.match(word))
    return next(written, None) or next(hidden, None)


def sent_headers(args: tuple[str, ...]) -> dict[str, str]:
    """Most bridges take `--header "NAME: VALUE"`, and mcp-proxy takes two words."""
    headers = {}
    for text in values_of(args, "--header --headers -H"):
        name, colon, value = text.partition(":")
        after = args[args.index(text) + 1 :][:1] if not colon and text in args else ()
        headers[name] = value.strip() or "".join(after)
    return headers


def bridged_command(name: str, args: tuple[str, ...]) -> tuple[str, ...]:
    """The local server that a bridge puts on a port, as words or as one line."""
    if name == "supergateway":
        return _BRIDGES[name].parse(args, anywhere=True).flags.get("--stdio", ())[-1:]
    if name == "mcp-proxy":
        parsed = _BRIDGES[name].parse(args)
        first = parsed.operands[0] if parsed.sure and parsed.operands else ""
        if "://" not in first and program_name(first) in PROGRAMS:
            return parsed.operands
    return ()


def hosted_server(plan: Plan) -> str | None:
    """Smithery's one package starts any server in its catalogue."""
    is_smithery = plan.packages and plan.packages[0].name == "@smithery/cli"
    if is_smithery and plan.server_args[:1] == ("run",) and len(plan.server_args) > 1:
        return None if plan.server_args[1].startswith("-") else plan.server_args[1]
    return None


def pin_behind(name: str, plan: Plan) -> Plan:
    """Pinning a gateway does not pin the server that it looks up at each start."""
    if "run" not in plan.server_args[:2] or plan.pin == "unpinned":
        return plan
    if name in ("@smithery/cli", "smithery"):
        if plan.pin != "pinned" and any(package.requested for package in plan.packages):
            return replace(plan, pin="unknown")
        hosted = Package(ecosystem="hosted", name=Redactor().path(plan.hosted or "Its server"))
        return replace(plan, pin="unpinned", floating=(*plan.floating, hosted))
    return replace(plan, pin="unknown") if name in MANAGERS else plan
