"""Replace this device's signing key. Its id and history stay."""

import argparse

PATIENCE_SECONDS = 20


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    from roster_agent.delivery.device import connect
    from roster_agent.host.settings.sources import load_settings
    from roster_agent.host.state.folder import open_agent_state

    with connect(open_agent_state(), load_settings(), PATIENCE_SECONDS) as device:
        device.rotate()
        print(f"Device {device.id} now signs with key {device.key.public.fingerprint}.")
