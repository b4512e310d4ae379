"""What an entry would run, once its wrappers are peeled."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from roster_agent.launch.paths import program_name
from roster_inventory.records.install import Package, Pin

_LEARNT_LATER = ("container", "vpx", "vp", "mcpm", "mcp-get", "mcpctl")


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan:
    """Holds secrets, so it has no repr and is never stored."""

    pin: Pin
    # The program that the entry itself starts, then each one behind a wrapper, as written.
    programs: tuple[str, ...] = ()
    # Which grammar the innermost program follows: npx, pnpm-dlx, yarn-dlx, bunx, deno, uvx, uv-run,
    # pipx, docker, podman, go, dnx, node, bun, python or shell. None for any other program.
    runner: str | None = None
    # The innermost program's arguments, and those of them that go on to the server.
    args: tuple[str, ...] = ()
    server_args: tuple[str, ...] = ()
    # The runner's own options under their long names, as in {"--directory": ("/src/app",)}.
    flags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Every package that the entry names, the server's own first, and the same ones as typed.
    packages: tuple[Package, ...] = ()
    specs: tuple[str, ...] = ()
    # What the runner is asked to start: a file or folder, a module, or a package's command.
    script: str | None = None
    module: str | None = None
    executable: str | None = None
    # The entry's variables and folder, with what wrappers set or change.
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None
    # Where a remote entry or a bridge connects.
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    # Set when the program runs where this machine's files say nothing of it: "wsl" or "ssh".
    elsewhere: str | None = None
    # The machine that `ssh` reaches, without the account.
    host: str | None = None
    # The packages that make the entry unpinned, a bridge's or a wrapper's among them.
    floating: tuple[Package, ...] = ()
    # Variables that the runner sets for the server alone, as `docker run -e` does.
    server_env: Mapping[str, str] = field(default_factory=dict)
    # The words that were read as whole command lines, such as the one after `sh -c`.
    lines: tuple[str, ...] = ()
    # The server that a gateway package is asked for by name, as in `@smithery/cli run NAME`.
    hosted: str | None = None
    # The local scripts that a shell line runs beside the server.
    helpers: tuple[str, ...] = ()
    # Specs of packages that only lead to the server: a wrapper's, or an earlier command's.
    companions: tuple[tuple[str, Package], ...] = ()
    # A word in a package's place that is more likely a key. Only the launch's digest sees it.
    stray: tuple[str, ...] = ()

    @property
    def was_plain_program(self) -> bool:
        """Whether the first release had no grammar for it, and so made its digests without one."""
        return bool(self.programs) and program_name(self.programs[-1]) in _LEARNT_LATER
