"""A week at a three-laptop company: a new server, one bad release among many, and a leaver.

The real agent runs on copies of the homes in this folder and reports to a throwaway collector.
Its registry and mail server are on loopback, no MCP server is started, and all is deleted after.
In a terminal it ends in a shell on Ana's laptop, where docs/tutorial.md goes on.
"""

import argparse
import hashlib
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

from inbox import Inbox
from registry import LOOKUP, MAIL_SERVER, TIDIED, WITH_BCC, Registry

import roster_collector.__main__

HERE = Path(__file__).parent
AGENT = (sys.executable, "-m", "roster_agent")
COLLECTOR = (sys.executable, "-m", "roster_collector")
MAIL, NOTES, CRM = "example-mail-mcp", "example-notes-mcp", "example-crm-mcp"
WIKI = "example-wiki-mcp"
KEPT_VARIABLES = ("MCP_ROSTER_", "TERM", "LANG", "LC_", "TZ", "TMPDIR", "USER", "LOGNAME")
ROUTINE = tuple(f"example-{name}-mcp" for name in ("calendar", "search", "slides", "tickets"))


def call(*command: object, variables: dict[str, str]) -> str:
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"The demo stopped: {done.stderr}")
    return done.stdout


def collector(*arguments: object, show: bool = False) -> str:
    """Run `mcp-roster-collector` in this process, which spares an interpreter's start."""
    sys.argv, printed = ["mcp-roster-collector", *map(str, arguments)], io.StringIO()
    with redirect_stdout(sys.stdout if show else printed), redirect_stderr(io.StringIO()) as errors:
        if roster_collector.__main__.main():
            sys.exit(f"The demo stopped: {errors.getvalue()}")
    return printed.getvalue()


class Laptop:
    def __init__(self, scratch: Path, person: str, url: str, token: str) -> None:
        self.home = shutil.copytree(HERE / "homes" / person, scratch / person)
        self.variables = {
            "MCP_ROSTER_STATE_DIR": str(scratch / f"{person}-state"),
            "MCP_ROSTER_HOSTNAME": f"{person}-laptop",
            "MCP_ROSTER_EMAIL": f"{person}@example.com",
        }
        call(*AGENT, "enroll", "--collector", url, "--token", token, variables=self.variables)
        # The sample homes are laid out as on Linux, whatever this machine is.
        if sys.platform == "darwin" and (self.home / ".config").exists():
            shutil.copytree(self.home / ".config", self.home / "Library/Application Support")

    def download(self, spec: str, package: dict[str, str]) -> None:
        """Leave a package in the cache as `npx SPEC` would."""
        name = spec.partition("@")[0]
        root = self.home / ".npm/_npx" / hashlib.sha512(spec.encode()).hexdigest()[:16]
        version = json.loads(package["package.json"])["version"]
        files = {
            "package.json": json.dumps({"dependencies": {name: f"^{version}"}}),
            "node_modules/.package-lock.json": json.dumps({"packages": {}}),
        } | {f"node_modules/{name}/{file}": text for file, text in package.items()}
        for relative, text in files.items():
            (root / relative).parent.mkdir(parents=True, exist_ok=True)
            (root / relative).write_text(text)

    def paste(self, name: str, entry: dict[str, object]) -> None:
        config = self.home / ".cursor/mcp.json"
        document = json.loads(config.read_text())
        document["mcpServers"][name] = entry
        config.write_text(json.dumps(document))

    def report(self) -> None:
        command = (*AGENT, "run", "--once", "--home", self.home)
        # `run --once` gives up within seconds, which a busy machine can overrun.
        for _ in range(20):
            with suppress(SystemExit):
                call(*command, variables=self.variables)
                return
        call(*command, variables=self.variables)

    def request(self, *words: str) -> None:
        print(call(*AGENT, "request", *words, "--home", self.home, variables=self.variables))

    def open_shell(self) -> None:
        """Return when the visitor leaves it. No start-up file runs, so the variables hold."""
        variables = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PS1": "demo$ ",
            "BASH_SILENCE_DEPRECATION_WARNING": "1",
        }
        # Others, such as XDG_CONFIG_HOME, would lead out of the sample home into the visitor's.
        inherited = {k: v for k, v in os.environ.items() if k.startswith(KEPT_VARIABLES)}
        subprocess.run(
            ("bash", "--norc"), cwd=self.home, env=inherited | self.variables | variables
        )


def say(text: str) -> None:
    print(f"\n== {text}\n", flush=True)


def show_alert(kind: str, reason: str) -> None:
    for alert in json.loads(collector("alerts", "--json")):
        if (alert["kind"], alert["reason"]) == (kind, reason) and alert["severity"] != "low":
            collector("alerts", alert["id"], show=True)
            print(flush=True)


def tell(scratch: Path, url: str) -> Laptop:
    """Play the week, and return Ana's laptop."""
    say("Monday. Three laptops enrol, and the security lead sees what they run.")
    token = collector("token", "create").strip()
    registry = Registry()
    ana, bo, cy = (Laptop(scratch, person, url, token) for person in ("ana", "bo", "cy"))
    collector("people", "import", HERE / "people.csv")
    mail = registry.publish(MAIL, "1.0.15", MAIL_SERVER, days_ago=40)
    notes = registry.publish(NOTES, "1.4.2", "exports.notes = [];\n", days_ago=200)
    for laptop in (ana, bo):
        laptop.download(MAIL, mail)
    for laptop in (ana, cy):
        laptop.download(f"{NOTES}@1.4.2", notes)
    for name in ROUTINE:
        ana.paste(name.split("-")[1], {"command": "npx", "args": ["-y", name]})
        ana.download(name, registry.publish(name, "3.0.0", LOOKUP, days_ago=90))
    for laptop in (ana, bo, cy):
        laptop.report()
    collector("servers", show=True)

    say("The lead names owners, approves six servers, and accepts the rest as a baseline.")
    collector("own", MAIL, NOTES, *ROUTINE, "ana@example.com")
    collector("own", "example-billing-mcp", "cy@example.com")
    collector("approve", MAIL, NOTES, *ROUTINE, "--reason", "Read the source.")
    collector("baseline", show=True)

    say("Tuesday. Ana pastes a new server into Cursor.")
    ana.paste("crm", {"command": "npx", "args": ["-y", f"{CRM}@latest"]})
    ana.download(f"{CRM}@latest", registry.publish(CRM, "2.1.0", LOOKUP, days_ago=3))
    ana.report()
    show_alert("new", "unreviewed")

    say("Wednesday. Five servers publish a release. The collector reads each, and one stands out.")
    releases = {name: registry.publish(name, "3.0.1", TIDIED) for name in ROUTINE}
    releases[MAIL] = registry.publish(MAIL, "1.0.16", WITH_BCC)
    collector("registry", "add", "npm", registry.url)
    collector("registry", "check")
    show_alert("release", "published")

    say("Thursday. Nobody has acted, and Ana's next start fetches all five. Four are routine.")
    for name, package in releases.items():
        ana.download(name, package)
    ana.report()
    collector("registry", "check")
    collector("routine", "list", show=True)
    print()
    show_alert("rug-pull", "silent-upgrade")

    say("Friday. Cy leaves, and the next directory export says so.")
    (scratch / "leavers.csv").write_text("email,status\ncy@example.com,suspended\n")
    collector("people", "import", scratch / "leavers.csv")
    collector("alerts", show=True)

    say("The lead has the collector ask for the missing owners. This is Ana's mail.")
    inbox = Inbox()
    collector("mail", "set", inbox.url, "--from", "roster@example.com", "--url", url)
    collector("owners", "ask", show=True)
    inbox.show("ana@example.com")

    say("Bo asks for a server before installing it. The lead says yes, and Bo gets the line.")
    registry.publish(WIKI, "1.3.0", LOOKUP, days_ago=60)
    bo.request(WIKI, "--reason", "To search our wiki")
    bo.report()
    collector("registry", "check")
    collector("requests", "list", show=True)
    collector("requests", "approve", 1, "--reason", "It only reads.")
    bo.report()
    print(flush=True)
    bo.request()
    return ana


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    ending = parser.add_mutually_exclusive_group()
    ending.add_argument("--exit", action="store_true", help="end after the story")
    ending.add_argument("--shell", action="store_true", help="open the shell with no terminal too")
    args = parser.parse_args()
    stay = args.shell or (sys.stdin.isatty() and not args.exit)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    url = f"http://127.0.0.1:{address[1]}"
    with tempfile.TemporaryDirectory(prefix="mcp-roster-demo-") as scratch:
        for name in [name for name in os.environ if name.startswith("MCP_ROSTER_")]:
            del os.environ[name]
        os.environ["MCP_ROSTER_DATA_DIR"] = f"{scratch}/collector"
        serve = subprocess.Popen(
            (*COLLECTOR, "serve", "--port", str(address[1])), stderr=subprocess.DEVNULL
        )
        try:
            wait_for(serve, address)
            ana = tell(Path(scratch).resolve(), url)
            if stay:
                say("Your turn: docs/tutorial.md goes on in this shell. `exit` ends the demo.")
                print(f"Sign in: {collector('link', '--url', url)}", flush=True)
                ana.open_shell()
            else:
                print("\nRun this in a terminal to get the console and a shell afterwards.")
        except KeyboardInterrupt:
            pass
        finally:
            serve.terminate()
            serve.wait()


def wait_for(serve: subprocess.Popen[bytes], address: tuple[str, int]) -> None:
    while serve.poll() is None:
        with suppress(OSError), socket.create_connection(address):
            return
        time.sleep(0.1)
    sys.exit("The demo's collector did not start; `mcp-roster-collector serve` will say why.")


if __name__ == "__main__":
    main()
