"""One run of the wrapper, from the verdict on starting to the last line of the log."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

from roster_agent.discover.homes import own_home
from roster_agent.enforce.first_tools import FirstTools
from roster_agent.enforce.gate import Gate
from roster_agent.enforce.members import members_of
from roster_agent.enforce.policy import PolicyFile, policy_paths
from roster_agent.enforce.subject import identify
from roster_agent.enforce.window import Window
from roster_agent.enforce.wrap.catalogue import Catalogue
from roster_agent.enforce.wrap.conversation import Conversation
from roster_agent.enforce.wrap.log_writer import LogWriter
from roster_agent.enforce.wrap.messages import error_answer, read_line, write_line
from roster_agent.enforce.wrap.proxy import Proxy, client_input, exit_as, lines, write_all
from roster_agent.host.call_log.places import own_folder
from roster_cli.output import printable
from roster_inventory.records.calls import Call

# How long the log's last lines may wait for the fingerprint, and then for the disk.
FINGERPRINT_SECONDS, DISK_SECONDS = 10, 2
REFUSED_STATUS = 2


def wrap(command: Sequence[str], rate: int | None, log_arguments: bool) -> NoReturn:
    home = own_home()
    subject = identify(command, home)
    window = Window(own_folder(home.path, "rates"), subject.ids[0])
    policy = PolicyFile(policy_paths(), subject.ids, subject.kin, subject.chosen)
    first_tools = FirstTools(own_folder(home.path, "first-tools"), subject.ids[0], subject.line)
    gate = Gate(command, subject, policy, window, rate, first_tools, members_of(command, home))
    log_writer = LogWriter(home, subject, gate, log_arguments)
    proxy = None
    if (objection := gate.judge_start()) and objection.error:
        start = Call(at=int(time.time()), client="", tool="", outcome="refused")
        log_writer.note_call(
            replace(start, violation=objection.violation, also=objection.also), None
        )
        _turn_away(objection.error)
        status = REFUSED_STATUS
    else:
        conversation = Conversation(gate, log_writer, Catalogue(subject, home.path))
        proxy = Proxy(command, conversation)
        status = proxy.run()
        conversation.end()
    deadline = time.monotonic() + FINGERPRINT_SECONDS
    while not log_writer.finish(0.1) and time.monotonic() < deadline:
        if proxy and proxy.signalled:
            break
    gate.code.abandon()
    log_writer.finish(DISK_SECONDS)
    window.remove_stale()
    exit_as(status)


def _turn_away(error: dict[str, Any]) -> None:
    """Answer in the server's place, since few people ever see its stderr."""
    print(f"mcp-roster: {printable(error['message'])}", file=sys.stderr, flush=True)
    for data, _ in lines(client_input()):
        if line := read_line(data):
            answers = [item for message in line.messages for item in error_answer(message, error)]
            write_all(1, write_line(answers, line.is_batch))
