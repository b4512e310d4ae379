"""bunx, `bun x` and `bun run`."""

from roster_agent.launch.options import Options
from roster_agent.launch.plan import Plan
from roster_agent.launch.runners.interpreters import script_plan
from roster_agent.launch.runners.npm import fetched

_BUNX = Options(
    "--package,-p --registry --cwd --env-file --minimum-release-age --ca --cafile",
    """--bun,-b --silent --verbose --yes,-y --trust --ignore-scripts --use-system-ca
    --use-openssl-ca --use-bundled-ca --no-install""",
)
_BUN = Options(
    """--cwd --config,-c --env-file --preload,-r,--require,--import --eval,-e --print,-p --filter,-F
    --define,-d --loader,-l --conditions --port --install --tsconfig-override --shell --title
    --main-fields --extension-order --dns-result-order --unhandled-rejections --user-agent
    --max-http-header-size --fetch-preconnect --disable-warning --elide-lines --drop --feature""",
    """--bun,-b --silent --watch --hot --smol --if-present --prefer-offline --prefer-latest -i
    --inspect --inspect-wait --inspect-brk --expose-gc --use-system-ca --use-openssl-ca
    --use-bundled-ca --workspaces --parallel --sequential --check --preserve-symlinks""",
)


def read(program: str, args: tuple[str, ...]) -> Plan:
    if program == "bunx":
        return fetched("bunx", _BUNX.parse(args))
    parsed = _BUN.parse(args)
    if parsed.operands[:1] == ("x",):
        return fetched("bunx", _BUNX.parse_after(parsed))
    if parsed.operands[:1] == ("create",):  # fetches a package named after the template
        return Plan(pin="unknown", flags=parsed.flags)
    if parsed.operands[:1] == ("run",):
        parsed = _BUN.parse_after(parsed)
    if parsed.sure and parsed.operands and not set(parsed.operands[0]) & set("./\\"):
        parsed = parsed._replace(operands=(".", *parsed.operands[1:]))  # a package.json script
    return script_plan("bun", parsed)
