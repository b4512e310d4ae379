"""Remove the device's identity, reports and settings. The MSI runs this when given PURGE=1."""

import shutil
import winreg
from contextlib import suppress

from roster_agent.host.settings.sources import POLICY_KEY
from roster_agent.host.state.access_windows import SPARE_FOLDER, SYSTEM_FOLDER, claim
from roster_cli.errors import CommandError

with suppress(FileNotFoundError):
    winreg.DeleteKey(winreg.HKEY_LOCAL_MACHINE, POLICY_KEY)

for folder in (each + end for each in (SYSTEM_FOLDER, SPARE_FOLDER) for end in ("", "-public")):
    # SYSTEM must not delete inside a folder that a user made, and so can rearrange meanwhile.
    with suppress(CommandError, OSError):
        claim(folder, public=False)
        shutil.rmtree(folder)
