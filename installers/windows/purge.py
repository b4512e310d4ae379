"""Remove the device's identity, reports and settings. The MSI runs this when given PURGE=1."""

import shutil
import winreg
from contextlib import suppress

from roster_agent.host.settings.sources import POLICY_KEY
from roster_agent.host.state.access_windows import SYSTEM_FOLDER, claim
from roster_agent.host.state.folder import public_path
from roster_cli.errors import CommandError

with suppress(FileNotFoundError):
    winreg.DeleteKey(winreg.HKEY_LOCAL_MACHINE, POLICY_KEY)

for folder in (SYSTEM_FOLDER, public_path()):
    # SYSTEM must not delete inside a folder that a user made, and so can rearrange meanwhile.
    with suppress(CommandError):
        claim(folder, public=False)
        shutil.rmtree(folder)
