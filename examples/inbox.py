"""Just enough of a mail server, on loopback, to keep what the demo's collector sends."""

import threading
from email import message_from_bytes, policy
from email.message import EmailMessage
from socketserver import StreamRequestHandler, ThreadingTCPServer


class Inbox:
    def __init__(self) -> None:
        self.mails: list[EmailMessage] = []
        mails = self.mails

        class Session(StreamRequestHandler):
            def handle(self) -> None:
                self.wfile.write(b"220 demo\r\n")
                for line in self.rfile:
                    if line.upper().startswith(b"DATA"):
                        self.wfile.write(b"354 Go on\r\n")
                        lines = iter(lambda: self.rfile.readline() or b".\r\n", b".\r\n")
                        mails.append(message_from_bytes(b"".join(lines), policy=policy.default))
                    self.wfile.write(b"250 OK\r\n")

        server = ThreadingTCPServer(("127.0.0.1", 0), Session)
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.url = f"smtp://127.0.0.1:{server.server_address[1]}"

    def show(self, address: str) -> None:
        mail = next(mail for mail in self.mails if mail["To"] == address)
        print(f"\nTo: {mail['To']}\nSubject: {mail['Subject']}\n")
        print(*mail.get_content().splitlines(), sep="\n", flush=True)
