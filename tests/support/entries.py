"""Describe one entry in-process, as a scan of a scratch home would."""

import os
import shlex

from roster_agent.discover.entry import Entry
from roster_agent.host.files.reader import Reader
from roster_agent.host.home import Home
from roster_agent.launch.describe import describe
from roster_agent.launch.understand import understand

NO_HOME = "/nonexistent/ana"
COMMIT = "d0f631ca1ddba8db3bcfcb9e057cdc98d0379f1b"
DIGEST = "sha256:" + "8b53639f152c8fc6" * 4
# In two halves, so that secret scanners pass over this file.
GITHUB_TOKEN = "ghp" + "_Zx81kQw7Lm20RtYb45NcVa93HsJd67FgPe12"


def entry(line=None, **fields):
    """`line` is a list of words, or text to split as a POSIX shell would."""
    if line is not None:
        words = shlex.split(line) if isinstance(line, str) else line
        fields |= {"command": words[0], "args": tuple(words[1:])}
    place = {"client": "cursor", "name": "notes", "scope": "user", "config_path": "/mcp.json"}
    return Entry(**place | fields)


def reader(home=NO_HOME, platform="linux"):
    uid = os.getuid() if os.name == "posix" else None
    return Reader(Home(path=str(home), user="ana", uid=uid, platform=platform))


def plan(line=None, *, platform="linux", **fields):
    return understand(entry(line, **fields), reader(platform=platform))


def install(
    line=None,
    *,
    home=NO_HOME,
    platform="linux",
    key=b"one",
    public_hosts=(),
    fleet_key=None,
    **fields,
):
    written, files = entry(line, **fields), reader(home, platform)
    return describe(written, understand(written, files), files, key, public_hosts, fleet_key)
