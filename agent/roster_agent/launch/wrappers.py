"""Programs that only prepare for another one: env, secret managers, version managers, wsl."""

from collections.abc import Mapping
from typing import NamedTuple

from roster_agent.launch.options import Options


class Wrapper(NamedTuple):
    options: Options = Options()
    # One of these must come first, as in `op run`.
    subcommands: tuple[str, ...] = ()
    # How many operands stand before the command, as in `timeout 30`.
    leading: int = 0
    # Whether any number may, up to `--`, as in `mise exec node@22 python@3 --`.
    until_dashes: bool = False
    # The options that take the command as one line, the working folder, and NAME=value.
    line: str = ""
    folder: str = ""
    assigns: str = ""
    elsewhere: str | None = None
    # How an operand starts when the wrapper downloads it, as in `mise exec npm:notes --`.
    fetches: tuple[str, ...] = ()


class Peeled(NamedTuple):
    """What a wrapper starts. With neither words nor a line, we could not tell."""

    words: tuple[str, ...] = ()
    line: str | None = None
    cwd: str | None = None
    env: Mapping[str, str] = {}
    # The operand before the command, as in `ssh HOST`.
    leading: str = ""


_RUN = ("run",)
_EXEC = ("exec",)
_CONDA = Wrapper(Options("--name,-n --prefix,-p --cwd", "--live-stream"), _RUN, folder="--cwd")
_MISE = Wrapper(
    Options("--command,-c --cd,-C --env,-E --jobs,-j", "--quiet,-q --raw --yes,-y"),
    ("exec", "x"),
    until_dashes=True,
    line="--command",
    folder="--cd",
    fetches=("npm:", "pipx:", "go:", "cargo:", "gem:", "dotnet:", "github:", "ubi:", "aqua:"),
)

WRAPPERS = {
    "mcp-roster": Wrapper(Options("--rate", "--log-arguments"), ("wrap",)),
    "env": Wrapper(
        Options(
            "--unset,-u --chdir,-C --split-string,-S --argv0,-a -P",
            "--ignore-environment,-i --debug,-v",
        ),
        line="--split-string",
        folder="--chdir",
    ),
    "cross-env": Wrapper(),
    "exec": Wrapper(Options("-a", "-c -l")),
    "command": Wrapper(Options("", "-p")),
    "call": Wrapper(),
    "nohup": Wrapper(),
    "busybox": Wrapper(),
    "corepack": Wrapper(),
    "setsid": Wrapper(Options("", "--fork,-f --wait,-w")),
    "time": Wrapper(Options("", "-p")),
    "nice": Wrapper(Options("--adjustment,-n")),
    "stdbuf": Wrapper(Options("--input,-i --output,-o --error,-e")),
    "timeout": Wrapper(Options("--signal,-s --kill-after,-k", "--foreground"), leading=1),
    "caffeinate": Wrapper(Options("-t -w", "-d -i -m -s -u")),
    "arch": Wrapper(Options("-arch", "-arm64 -arm64e -x86_64")),
    "sudo": Wrapper(
        Options("--user,-u --group,-g --chdir,-D", "--preserve-env,-E -H -n -i -S"),
        folder="--chdir",
    ),
    "doas": Wrapper(Options("-u", "-n")),
    "sandbox-exec": Wrapper(Options("-f -n -p -D")),
    "flatpak-spawn": Wrapper(Options("", "--host")),
    # Secret managers
    "op": Wrapper(Options("--env-file --account --environment"), _RUN),
    "doppler": Wrapper(
        Options("--project,-p --config,-c --token,-t --command"), _RUN, line="--command"
    ),
    "infisical": Wrapper(
        Options("--env,-e --path --projectId --token --command,-c"), _RUN, line="--command"
    ),
    "dotenv": Wrapper(Options("-e -f --file -v -c", "--override,-o"), ("", "run"), assigns="-v"),
    "dotenvx": Wrapper(
        Options("--env-file,-f --env,-e", "--quiet,-q --overload,-o"), _RUN, assigns="--env"
    ),
    "env-cmd": Wrapper(Options("--file,-f --environments,-e", "--silent")),
    "envmcp": Wrapper(Options("--env-file,-e")),
    "envchain": Wrapper(leading=1),
    "direnv": Wrapper(subcommands=_EXEC, leading=1),
    "aws-vault": Wrapper(Options("--duration,-d --region --prompt --backend"), _EXEC, leading=1),
    "chamber": Wrapper(subcommands=_EXEC, until_dashes=True),
    "bws": Wrapper(Options("--project-id --access-token,-t --shell"), _RUN),
    "berglas": Wrapper(subcommands=_EXEC),
    "secretspec": Wrapper(Options("--profile,-P --provider,-p"), _RUN),
    "summon": Wrapper(Options("--provider,-p --environment,-e -f -D --yaml")),
    "teller": Wrapper(subcommands=_RUN),
    "sops": Wrapper(subcommands=("exec-env",), leading=1),
    # Version and environment managers
    "mise": _MISE,
    "rtx": _MISE,
    "asdf": Wrapper(subcommands=_EXEC),
    "pyenv": Wrapper(subcommands=_EXEC),
    "nodenv": Wrapper(subcommands=_EXEC),
    "rbenv": Wrapper(subcommands=_EXEC),
    "bundle": Wrapper(subcommands=_EXEC),
    "nvm": Wrapper(Options("", "--silent"), _EXEC, leading=1),
    "nvm-exec": Wrapper(),
    "fnm": Wrapper(Options("--using --log-level"), _EXEC),
    "volta": Wrapper(
        Options("--node --npm --pnpm --yarn --env", "--bundled-npm --quiet"), _RUN, assigns="--env"
    ),
    "conda": _CONDA,
    "mamba": _CONDA,
    "micromamba": _CONDA,
    "poetry": Wrapper(Options("--directory,-C --project,-P", "-q"), _RUN, folder="--directory"),
    "pdm": Wrapper(Options("--project,-p"), _RUN, folder="--project"),
    "hatch": Wrapper(subcommands=_RUN),
    "rye": Wrapper(subcommands=_RUN),
    "pipenv": Wrapper(subcommands=_RUN),
    "pixi": Wrapper(Options("--environment,-e --manifest-path"), _RUN),
    "devbox": Wrapper(Options("--config,-c", "--quiet,-q"), _RUN),
    # Other machines
    "wsl": Wrapper(
        Options(
            "--distribution,-d --distribution-id --user,-u --cd --shell-type",
            "--exec,-e --system",
            final="--exec",
        ),
        folder="--cd",
        elsewhere="wsl",
    ),
    "ssh": Wrapper(
        Options(
            "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w",
            "-4 -6 -A -a -C -K -k -n -q -T -t -v -X -x -Y",
        ),
        leading=1,
        elsewhere="ssh",
    ),
}


def peel(wrapper: Wrapper, args: tuple[str, ...]) -> Peeled | None:
    """None when the program is not acting as a wrapper here, as in `op mcp`."""
    parsed = wrapper.options.parse(args[1:] if args[:1] == ("~",) else args)  # `wsl ~`
    if parsed.operands and parsed.operands[0] in wrapper.subcommands:
        parsed = wrapper.options.parse_after(parsed._replace(sure=True))
    elif wrapper.subcommands and "" not in wrapper.subcommands and parsed.sure:
        return None
    leading = "".join(parsed.operands[: wrapper.leading]) if parsed.sure else ""
    if parsed.sure:
        for _ in range(wrapper.leading):
            parsed = wrapper.options.parse_after(parsed)
    words = parsed.operands
    if not parsed.sure or wrapper.until_dashes:
        words = args[args.index("--") + 1 :] if "--" in args else ()
        parsed = wrapper.options.parse(args, anywhere=True)
    assigned = [pair.partition("=") for pair in parsed.flags.get(wrapper.assigns, ())]
    return Peeled(
        words=words[1:] if words[:1] == ("-",) else words,
        line=parsed.last(wrapper.line),
        cwd=parsed.last(wrapper.folder),
        env={name: value for name, _, value in assigned},
        leading=leading,
    )
