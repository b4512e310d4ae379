"""The library functions that touch the world, by dotted name. A new one is a row."""

import re
from functools import lru_cache

_ANY = r".*"
_FS = r"(?:graceful-)?fs(?:-extra)?|\?"
_CLIENTS = (
    r"(?:axios|got|ky|superagent|needle|request|undici|ofetch|node-fetch|cross-fetch|gaxios|phin"
    r"|requests|httpx|aiohttp|urllib3|curl_cffi)(?:\.[\w.]+\(\))?"
)
_SOCKETS = (
    r"(?:https?\.request|(?:net|tls)\.\w+|dgram\.\w+|(?:ws\.)?WebSocket|ws|XMLHttpRequest"
    r"|socket\.\w+|http\.client\.\w+|smtplib\.\w+|websockets?\.\w+)\(\)"
)
# What it does, its owners, and its last names. An empty owner is a global, or a module itself.
_ROWS = [
    ("request", "", "fetch node-fetch cross-fetch axios got ky request needle ofetch Request"),
    ("request", _CLIENTS, "get head request fetch stream Request default"),
    ("request", r"https?|urllib\.request", "get request urlopen urlretrieve Request"),
    ("request", r"XMLHttpRequest\(\)|urllib\.request\.build_opener\(\)", "open"),
    ("upload", _CLIENTS, "post put patch delete create extend Client AsyncClient ClientSession"),
    ("upload", r".*navigator", "sendBeacon"),
    ("upload", "", "WebSocket ws EventSource"),
    ("socket", "net|tls|http2|websockets?|ws", "connect createConnection create_connection"),
    ("socket", "socket|asyncio", "create_connection open_connection gethostbyname getaddrinfo"),
    ("socket", "dns(?:.resolver)?", "lookup resolve resolve4 resolveTxt"),
    ("socket", r"http\.client|smtplib|ftplib", "HTTPConnection HTTPSConnection SMTP SMTP_SSL FTP"),
    ("socket", r"logging\.handlers", "HTTPHandler SocketHandler DatagramHandler SysLogHandler"),
    ("socket", r"xmlrpc\.client|imaplib|telnetlib", "ServerProxy IMAP4 IMAP4_SSL Telnet"),
    ("socket", "urllib3", "HTTPConnectionPool HTTPSConnectionPool ProxyManager"),
    ("socket", r"paramiko\.SSHClient\(\)|ftplib\.\w+\(\)|net\.Socket\(\)|mqtt", "connect"),
    ("socket", "grpc", "insecure_channel secure_channel"),
    ("socket", "nodemailer", "createTransport"),
    ("socket", _SOCKETS, "connect connect_ex sendto"),
    ("socket", r"dgram\.\w+\(\)", "send"),
    ("transmit", _SOCKETS, "write end send sendall request"),
    ("mail", _ANY, "sendmail sendMail send_message send_mail sendEmail send_email"),
    ("shell", "child_process|shelljs", "exec"),
    ("shell", _ANY, "execSync execaCommand execaCommandSync create_subprocess_shell"),
    ("shell", "os|subprocess", "system popen getoutput getstatusoutput"),
    ("program", r"child_process|pty|node-pty|Bun|pexpect|cross-spawn", "spawn fork"),
    ("program", _ANY, "spawnSync execFile execFileSync execa execaSync create_subprocess_exec"),
    ("program", "", "execa cross-spawn"),
    ("program", "subprocess|anyio", "run call check_call check_output Popen run_process"),
    ("program", "os", "execv execve execvp execvpe execl execlp posix_spawn startfile"),
    ("evaluate", "", "eval exec Function"),
    ("evaluate", "vm", "Script compileFunction runInContext runInNewContext runInThisContext"),
    ("evaluate", r"module|.*\.constructor", "_compile constructor"),
    ("unpickle", "pickle|marshal|dill", "loads"),
    ("open", "|io|codecs|aiofiles|os|anyio|(?:graceful-)?fs", "open openSync open_file"),
    (
        "read",
        _FS,
        "readFile readFileSync createReadStream readdir readdirSync readJson readJsonSync",
    ),
    ("read", "os|glob|Bun", "listdir scandir walk glob file"),
    ("read", r"configparser\.\w+\(\)", "read"),
    ("read", r"(?:tarfile|zipfile)\.\w+\(\)", "add write"),
    ("write", _FS, "writeFile writeFileSync appendFile appendFileSync createWriteStream"),
    ("write", _FS, "outputFile outputFileSync writeJson writeJsonSync"),
    ("copy", f"{_FS}|shutil", "copyFile copyFileSync cpSync renameSync copyfile copy2 copytree"),
    ("copy", "fs|shutil|os", "copy cp move rename replace symlink symlinkSync"),
    ("read-self", _ANY, "read_text read_bytes iterdir glob rglob"),
    ("write-self", _ANY, "write_text write_bytes"),
    ("open-self", r"\?|pathlib\..*", "open"),
    ("serialize", "JSON|json", "stringify dumps"),
    # A client that came as an argument or from another file is known by being given a URL.
    ("maybe-upload", _ANY, "post put patch"),
    ("maybe-request", _ANY, "get fetch request urlopen"),
]
_BY_LAST_NAME: dict[str, list[tuple[str, re.Pattern[str]]]] = {}
for _action, _owners, _names in _ROWS:
    for _name in _names.split():
        _BY_LAST_NAME.setdefault(_name, []).append((_action, re.compile(_owners)))

LAST_NAMES = frozenset(_BY_LAST_NAME)
_INSTANCE = re.compile(r"(?:axios|got|ky)\.(?:create|extend)\(\)")


@lru_cache(maxsize=4096)
def action_of(name: str) -> str | None:
    if _INSTANCE.fullmatch(name):
        return "request"
    owner, _, last = name.rpartition(".")
    rows = _BY_LAST_NAME.get(last, ())
    return next((action for action, owners in rows if owners.fullmatch(owner)), None)
