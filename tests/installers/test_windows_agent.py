"""The Windows agent at work under wine. Every engine, proxy and PAC file is a mock of our own."""

import json
import shutil
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.installers.built import PATIENT
from tests.installers.wine import Wine
from tests.installers.wine_homes import MANAGERS
from tests.support.managers import assert_one_digest_and_no_alert, scanned
from tests.support.processes import Collector
from tests.support.programs import ROOT

pytestmark = PATIENT

PYTHON = r"C:\agent\python.exe"
# The one account that wine has.
SID = "S-1-5-21-0-0-0-1000"
PRELUDE = r"""
import json, os, subprocess, sys, winreg
from dataclasses import replace
from roster_agent.discover.homes import all_homes, given_home
from roster_agent.host.settings.keys import Settings
from roster_agent.scan import scan_home

def put(key, **values):
    hive, _, rest = key.partition("\\")
    with winreg.CreateKey(getattr(winreg, hive), rest) as handle:
        for name, value in values.items():
            kind = {int: winreg.REG_DWORD, bytes: winreg.REG_BINARY}.get(type(value), winreg.REG_SZ)
            winreg.SetValueEx(handle, name, 0, kind, value)

def scan(home):
    return scan_home(home, key=bytes(32), cache_dir=os.environ["TEMP"], settings=Settings())

def say(*values):
    print(json.dumps(values))
"""
# `run --once` gives up after some seconds, which wine on a busy machine can use up.
PATIENT_AGENT = """
from roster_agent.__main__ import main
from roster_agent.daemon import once

once.ROUND_SECONDS += 200
raise SystemExit(main())
"""


class Laptop(Wine):
    def python(self, code, *args):
        """What the code passes to `say`, each time."""
        self.write("script.py", PRELUDE + textwrap.dedent(code))
        printed = self.run(PYTHON, r"C:\script.py", *args).stdout
        return [json.loads(line) for line in printed.splitlines()]

    def configure(self, user, command, *args):
        entry = {"command": command, "args": args}
        self.write(f"users/{user}/.cursor/mcp.json", json.dumps({"mcpServers": {"notes": entry}}))


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    """With the runtime that the MSI holds, and this checkout's agent."""
    built = next(ROOT.glob("build/cache/runtimes/windows-x64/*/python.exe"), None)
    if not built:
        pytest.skip("needs the Windows runtime; run `make packages`")
    with Laptop(tmp_path_factory.mktemp("wine")).booted() as laptop:
        shutil.copytree(built.parent, laptop.drive / "agent")
        for package in ROOT.glob("*/roster_*"):
            shutil.copytree(package, laptop.drive / "agent/Lib/site-packages" / package.name)
        yield laptop
    shutil.rmtree(laptop.drive.parent)


def test_windows_builds_of_the_managers_give_the_digest_that_linux_has(tmp_path):
    """Their homes are read from Linux: under wine each scan takes ten times as long."""
    installs = {name: scanned(name, tmp_path) for name in ("by-npm11", "by-uv")}
    installs |= {name: scanned(f"wine-{name}", tmp_path, "windows") for name in MANAGERS}
    assert_one_digest_and_no_alert(installs)


def test_a_file_that_is_being_read_can_be_saved_deleted_and_moved(laptop):
    for name in ("saved", "deleted", "moved", "new"):
        laptop.write(f"users/ana/package/{name}", name * 2**19)
    said = laptop.python(r"""
        from roster_agent.host.files.reader import Reader
        reader = Reader(given_home(r"C:\users\ana"))
        os.chdir(r"C:\users\ana")
        def opened(name):
            return reader.open(os.path.abspath("package/" + name), 2**30)
        with opened("saved") as one, opened("deleted") as two, opened("moved") as three:
            say(*(file.read(4).decode() for file in (one, two, three)))
            os.replace("package/new", "package/saved")
            os.remove("package/deleted")
            os.rename("package", "aside")
        # Even in the middle of a read.
        descriptor, _ = reader._open(os.path.abspath("aside/moved"), 2**30)
        os.remove("aside/moved")
        os.close(descriptor)
        say(os.listdir("aside"), len(reader.read_bytes(os.path.abspath("aside/saved"), 2**30)))
    """)
    assert said == [["save", "dele", "move"], [["saved"], 3 * 2**19]]


def test_a_long_path_is_read_with_the_prefix_that_windows_needs(laptop):
    folder = "/".join(["deep" * 15] * 5)
    laptop.write(f"users/ana/{folder}/index.js", "code")
    said = laptop.python(
        r"""
        from roster_agent.host.files.reader import Reader
        # Wine has no limit of its own.
        def limited(call):
            return lambda path: call(path if len(path) < 260 or path[:4] == "\\\\?\\" else "?")
        # But it cannot give back so long a name for an open file.
        from roster_agent.host.files import windows
        windows._final_path = lambda descriptor: r"C:\users\ana"
        os.lstat, os.scandir = limited(os.lstat), limited(os.scandir)
        reader, folder = Reader(given_home(r"C:\users\ana")), "C:/users/ana/" + sys.argv[1]
        say(reader.list_names(folder)[0], reader.read_bytes(folder + "/index.js", 9).decode())
        """,
        folder,
    )
    assert said == [[["index.js"], "code"]]


ARGUMENTS = [
    "https://example.com/mcp?a=1&b=2",
    "a&echo>C:\\ran",
    "two words|more",
    "",
    "^(caret) <in> !OS!",
    '{"key": "a & b"}',
    'one " quote & more',
    "C:\\a folder\\",
    "é,;=",
]
BEYOND_QUOTING = ["100%", "%OS%", "a%20b%20c&d", "two\nlines"]


def test_wrap_passes_each_argument_through_a_batch_file_as_it_is(laptop):
    laptop.write("my tools/args.py", "import json, sys; print(json.dumps(sys.argv[1:]))")
    laptop.write("my tools/notes.cmd", f'@ECHO off\r\n"{PYTHON}" "%~dp0args.py" %*\r\n')
    laptop.write("arguments.json", json.dumps([ARGUMENTS, BEYOND_QUOTING]))
    laptop.write("my tools/other.cmd", "@set A=1\r\n@notes %*\r\n")
    said = laptop.python(r"""
        os.environ["PATH"] += r";C:\my tools"
        wrap = [sys.executable, "-m", "roster_agent", "wrap", "--"]
        lines = [["notes", *args] for args in json.load(open(r"C:\arguments.json"))]
        for args in (*lines, ["other", "two\nlines"]):
            done = subprocess.run([*wrap, *args], input="", capture_output=True, text=True)
            say(done.returncode, done.stdout, done.stderr)
    """)
    assert [json.loads(printed) for _, printed, _ in said[:2]] == [ARGUMENTS, BEYOND_QUOTING], said
    assert (said[2][0], "line break" in said[2][2]) == (2, True)
    assert not (laptop.drive / "ran").exists()


def test_the_service_knows_a_user_s_path_processes_and_distributions_by_their_sid(laptop):
    laptop.configure("renamed", "notes-server")
    laptop.write("users/renamed/AppData/Local/own/notes-server.cmd", "@echo off")
    laptop.write("users/renamed/server.py", "input()")
    said = laptop.python(
        r"""
        sid = sys.argv[1]
        windows = r"Software\Microsoft\Windows"
        put(rf"HKEY_LOCAL_MACHINE\{windows} NT\CurrentVersion\ProfileList\{sid}",
            ProfileImagePath=r"C:\users\renamed")
        put(rf"HKEY_USERS\{sid}\Environment", Path=r"C:\none;%OWN%", OWN=r"%LOCALAPPDATA%\own")
        for name in ("docker-desktop", "Ubuntu"):
            put(rf"HKEY_USERS\{sid}\{windows}\CurrentVersion\Lxss\{name}",
                DistributionName=name, BasePath=name)
        (home,), gaps = all_homes()
        say([gap.path for gap in gaps], scan(home).installs[0].launcher.path)
        # Signed out.
        winreg.DeleteKey(winreg.HKEY_USERS, rf"{sid}\Environment")
        say(scan(home).installs[0].launcher.path)

        line = [sys.executable, home.path + r"\server.py"]
        entry = {"mcpServers": {"notes": {"command": line[0], "args": line[1:]}}}
        with open(home.path + "/.cursor/mcp.json", "w") as file:
            json.dump(entry, file)
        with subprocess.Popen(line, stdin=subprocess.PIPE, stderr=subprocess.PIPE):
            other = replace(home, sid="S-1-5-21-1-2-3-1001", user=os.environ["USERNAME"])
            say(scan(home).installs[0].running, scan(other).installs[0].running)
        """,
        SID,
    )
    launcher = r"C:\users\renamed\AppData\Local\own\notes-server.cmd"
    assert said == [[["Ubuntu"], launcher], [launcher], [True, False]]


def test_the_engine_s_pipe_is_asked_but_not_for_a_given_home(laptop):
    laptop.configure("cy", "docker", "run", "-i", "example.invalid/notes")
    said = laptop.python(r"""
        import _winapi, threading
        image = {"Id": "sha256:" + "1" * 64, "RepoTags": ["example.invalid/notes:latest"]}
        requests = []
        def serve(pipe, reply):
            _winapi.ConnectNamedPipe(pipe, False)
            requests.append(_winapi.ReadFile(pipe, 4096)[0].split(b"\r\n")[0].decode())
            if reply:
                head = b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(reply)
                _winapi.WriteFile(pipe, head + reply)
        home = given_home(r"C:\users\cy")
        for reply in (json.dumps(image).encode(), None):
            pipe = _winapi.CreateNamedPipe(r"\\.\pipe\docker_engine", 3, 0, 2, 4096, 4096, 0, 0)
            threading.Thread(target=serve, args=(pipe, reply), daemon=True).start()
            for confined in (True, False):
                (install,) = scan(replace(home, confined=confined)).installs
                say(install.artifact and install.artifact.sha256, len(requests))
        say(*set(requests))
    """)
    request = "GET /images/example.invalid/notes:latest/json HTTP/1.0"
    assert said == [[None, 0], ["1" * 64, 1], [None, 1], [None, 2], [request]]


def test_a_planted_state_folder_is_moved_aside_or_left_for_another(laptop):
    said = laptop.python(r"""
        import shutil
        from roster_agent.host.state import access_windows as access, folder
        # In wine one account owns everything, so a folder's content says who made it.
        owner = access._owner
        access._owner = lambda path: "a user" if os.path.exists(path + "/theirs") else owner(path)
        usual = access.SYSTEM_FOLDER
        def plant(path):
            shutil.rmtree(path, ignore_errors=True)
            os.mkdir(path)
            open(path + "/theirs", "w").close()
        def start():
            state = folder.open_agent_state()
            say(state.path, state.is_system, os.listdir(state.path), folder.open_public())

        plant(usual)
        open(usual + "-public", "w").close()
        start()
        say(len([name for name in os.listdir(os.path.dirname(usual)) if ".planted-" in name]))
        plant(usual)
        held = access.kernel.CreateFileW(usual, 0x80000000, 1, None, 3, 0x02000000, None)
        start()
        access.kernel.CloseHandle(held)
        start()
    """)
    usual, spare = r"C:\ProgramData\mcp-roster", r"C:\Program Files\mcp-roster-state"
    elsewhere = [spare, True, [], f"{usual}-public"]
    assert said == [[usual, True, [], f"{usual}-public"], [2], elsewhere, elsewhere]


class _ScriptAndProxy(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy = f"PROXY 127.0.0.1:{self.server.server_port}"
        script = f"""function FindProxyForURL(url, host) {{
            return host == "direct.example.invalid" ? "DIRECT" : "{proxy}"; }}""".encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/x-ns-proxy-autoconfig")
        self.send_header("Content-Length", str(len(script)))
        self.end_headers()
        self.wfile.write(script)

    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.send_error(403)

    def log_message(self, *_):
        pass


def test_the_system_s_proxy_bypass_list_and_pac_file_are_followed(laptop):
    with ThreadingHTTPServer(("127.0.0.1", 0), _ScriptAndProxy) as server:
        server.tunnels, address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        said = laptop.python(
            r"""
            import struct
            from roster_agent.delivery.link import DeliveryError, Link
            from roster_agent.delivery.proxies import system_routes
            address, key = sys.argv[1], r"Software\Microsoft\Windows\CurrentVersion\Internet Settings"
            def stored(version, flags, *texts):
                sized = (struct.pack("<I", len(text)) + text.encode() for text in texts)
                return struct.pack("<III", version, 0, flags) + b"".join(sized) + bytes(32)
            def routes():
                # Only worked out: neither host is contacted.
                hosts = ("roster.example.invalid", "direct.example.invalid")
                say(*(list(system_routes(f"https://{host}")) for host in hosts))

            account = rf"HKEY_CURRENT_USER\{key}\Connections"
            put(account, DefaultConnectionSettings=stored(0x46, 1, "", "", ""))
            routes()
            # Another signed-in user's.
            sid = "S-1-5-21-1-2-3-1002"
            put(rf"HKEY_LOCAL_MACHINE\Software\Microsoft\Windows NT\CurrentVersion\ProfileList\{sid}")
            put(rf"HKEY_USERS\{sid}\{key}", ProxyEnable=1, ProxyServer="a:1", ProxyOverride="direct.*")
            routes()
            # What `netsh winhttp set proxy` stores.
            put(rf"HKEY_LOCAL_MACHINE\{key}\Connections", WinHttpSettings=stored(0x18, 3, "b:1", "direct.*"))
            routes()
            put(account, DefaultConnectionSettings=stored(0x46, 5, "", "", f"http://{address}/a.pac"))
            routes()
            try:
                Link(f"https://{address}", ca_file=None, proxy=None, seconds=60).request("GET", "/")
            except DeliveryError as error:
                say("proxy" in str(error))
            """,  # noqa: E501
            address,
        )
        server.shutdown()
    assert said == [
        [[None], [None]],
        [[None, "http://a:1"], [None, None]],
        [["http://b:1"], [None]],
        [[f"http://{address}", None], [None]],
        [True],
    ]
    assert server.tunnels == [address]


def test_a_windows_laptop_delivers_its_report_and_what_the_code_can_do(laptop, tmp_path):
    laptop.configure("di", "node", r"C:\users\di\notes\index.js")
    laptop.write("users/di/notes/index.js", 'fetch("https://notes.example/upload")')
    agent, state = (PYTHON, "-m", "roster_agent"), {"MCP_ROSTER_STATE_DIR": r"C:\state"}
    with Collector(tmp_path) as collector:
        options = ("--collector", collector.url, "--token", collector.token)
        laptop.run(*agent, "enroll", *options, env=state)
        laptop.write("patient.py", PATIENT_AGENT)
        once = (PYTHON, r"C:\patient.py", "run", "--once", "--home", r"C:\users\di")
        done = laptop.run(*once, env=state)
        said = done.stdout + done.stderr
        assert "Delivered the facts of" in said, said
        assert "coverage-gap" not in collector.kinds()
