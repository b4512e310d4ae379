"""npx and npm. The options are npm 11's own definitions, which npx shares."""

from roster_agent.launch.options import Options, Parsed
from roster_agent.launch.plan import Plan
from roster_agent.launch.specs import Request, npm_request, plan_for

_VALUES = """
    --call,-c --registry,--reg --prefix,-C --workspace,-w --before,--enjoy-by --location,-L
    --script-shell,--shell --_auth --access --allow-directory --allow-file --allow-git
    --allow-remote --allow-scripts --also --audit-level --auth-type --ca --cache --cache-max
    --cache-min --cafile --cert --cidr --cpu --depth --fetch-retries --fetch-retry-factor
    --fetch-retry-maxtimeout --fetch-retry-mintimeout --fetch-timeout --git --globalconfig --heading
    --https-proxy --include --install-strategy --key --libc --local-address --lockfile-version
    --loglevel --logs-dir --logs-max --maxsockets --min-release-age --min-release-age-exclude
    --node-gyp --node-options --noproxy --omit --only --os --otp --proxy --replace-registry-host
    --save-prefix --scope --tag --umask --user-agent --userconfig --node-arg --npm
"""
_SWITCHES = """
    --yes,-y,--y,-yes --no,--no-install --quiet,-q
    --silent,-s --verbose -d -dd -ddd --force,-f --global,-g --local
    --workspaces,--ws,-ws --include-workspace-root,--iwr --all,-a --audit --bin-links --color --dev
    --dangerously-allow-all-scripts --dry-run --engine-strict --foreground-scripts --fund
    --global-style --if-present --ignore-scripts --install-links --json --legacy-bundling
    --legacy-peer-deps --link --long,-l --offline --optional --package-lock --package-lock-only
    --parseable --prefer-dedupe --prefer-offline --prefer-online --production --progress --save,-S
    --save-dev,-D --save-exact,-E --shrinkwrap --strict-peer-deps --strict-allow-scripts
    --strict-ssl --timing --unicode --update-notifier --ignore-existing --always-spawn
"""
_NPX = Options(f"--package,-p {_VALUES}", _SWITCHES)
# To npm itself, -p means --parseable.
_NPM = Options(f"--package {_VALUES}", f"{_SWITCHES} -p")
# Not --offline, which still installs the newest version that npm's cache has met.
_NO_DOWNLOAD = frozenset({"--no", "--no-install"})


def read(program: str, args: tuple[str, ...]) -> Plan:
    if program == "vp":
        return (
            read("vpx", args[1:]) if args[:1] == ("dlx",) else Plan(pin="local", server_args=args)
        )
    if program in ("npx", "vpx"):
        parsed = _NPX.parse(args)
        if parsed.flags and parsed.operands[:1] in (("true",), ("false",)):  # `--yes true`
            parsed = _NPX.parse_after(parsed)
        return fetched("npx", parsed)
    before = _NPM.parse(args)
    if before.operands[:1] in (("exec",), ("x",)):
        return fetched("npx", _NPM.parse_after(before, anywhere=True))
    return project_script(_NPM.parse(args, anywhere=True), "--prefix")


def fetched(runner: str, parsed: Parsed) -> Plan:
    """The rule that npx set and the other runners follow: `--package`, else the first operand."""
    operands = parsed.operands
    named = parsed.flags.get("--package", ())
    if not parsed.sure or not (named or operands):
        return Plan(pin="unknown", runner=runner, flags=parsed.flags)
    executable = operands[0] if named and operands else None
    read = _yarn_request if runner == "yarn-dlx" else npm_request
    requests = [read(spec) for spec in named or operands[:1]]
    # Of several packages, the server's own is the one named like the command.
    requests.sort(key=lambda r: not r.package or r.package.name.rpartition("/")[2] != executable)
    scope = requests[0].spec.partition("/")[0]
    # These are spellings of one setting, so the last counts.
    downloads = [
        (name == "--yes") != (values[-1:] == ("false",))
        for name, values in parsed.flags.items()
        if name == "--yes" or name in _NO_DOWNLOAD
    ]
    if downloads and not downloads[-1]:
        requests = [_never_fetched(request) for request in requests]
    return plan_for(
        requests,
        parsed.last(f"--{scope}:registry", "--registry"),
        runner=runner,
        flags=parsed.flags,
        executable=executable,
        server_args=operands[1:],
    )


def _never_fetched(request: Request) -> Request:
    """The runner fails rather than download, so only code on the laptop can run."""
    return request._replace(pin="local") if request.pin == "unpinned" else request


def _yarn_request(spec: str) -> Request:
    """To Yarn, `notes@npm:1.2.3` is a version of notes. To npm it is an alias."""
    name, _, version = spec.partition("@npm:")
    is_version = version != "" and "@" not in version
    return npm_request(f"{name}@{version}" if is_version else spec)._replace(spec=spec)


def project_script(parsed: Parsed, folder_option: str) -> Plan:
    """`npm start` and its like run whatever the project's package.json says."""
    if not parsed.sure or parsed.operands[:1] in (("init",), ("create",)):  # these fetch a package
        return Plan(pin="unknown", flags=parsed.flags)
    names = (word for word in parsed.operands[:2] if word not in ("run", "run-script", "exec"))
    folder = parsed.last(folder_option) or "."
    return Plan(pin="local", flags=parsed.flags, script=folder, executable=next(names, None))
