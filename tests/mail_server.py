"""Real SMTP servers on loopback, and msmtp as the sendmail that reaches one."""

import asyncio
import email
import email.policy
import shutil
import ssl
import subprocess
import sys

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from services import free_port
from support import need, run, wait_for


class MailServer:
    def __init__(self, place, inside=lambda *command: command):
        """`inside` turns a command into one that runs on the host that sends."""
        need(shutil.which("msmtp"), "msmtp")
        self.port = port = free_port()
        self.box = place / "maildir"
        self.sendmail = place / "sendmail"
        self.sendmail.write_text(
            f'#!/bin/sh\nexec msmtp --host=127.0.0.1 --port={port} --from=slurm@lab.invalid "$@"\n'
        )
        self.sendmail.chmod(0o755)
        server = (sys.executable, "-m", "aiosmtpd", "-n", "-l", f"127.0.0.1:{port}", "-c", "aiosmtpd.handlers.Mailbox")
        self.process = subprocess.Popen([str(part) for part in inside(*server, self.box)])
        wait_for(lambda: run(*inside(self.sendmail, "--serverinfo")).returncode == 0, "the mail server")

    def messages(self, count):
        wait_for(lambda: len(list(self.box.glob("new/*"))) >= count, f"{count} mails")
        return [
            email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in self.box.glob("new/*")
        ]


class SmtpServer:
    """In this process, so that a test can have it refuse a mail or keep it waiting. With a certificate, it takes
    mail only after STARTTLS and a login."""

    def __init__(self, certificate=None):
        self.port = free_port()
        self.received = []
        self.refused_addresses = set()
        self.stalled_addresses = set()
        self.on_data = lambda: "250 OK"
        options = {}
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(*certificate)
            options = {"tls_context": context, "require_starttls": True, "auth_required": True}
            options["authenticator"] = lambda *call: AuthResult(
                success=tuple(call[-1]) == (b"hpc", b"s3cret"), handled=False
            )
        self.controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60, **options)

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *error):
        self.controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.stalled_addresses:
            await asyncio.sleep(200)
        if address in self.refused_addresses:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    # Not in the handler itself, which is cancelled if the sender goes away.
    def receive(self, envelope):
        reply = self.on_data()
        if reply is None or reply.startswith("250"):
            message = email.message_from_bytes(envelope.content, policy=email.policy.default)
            message["X-RcptTo"] = ", ".join(envelope.rcpt_tos)
            self.received.append(message)
        return reply

    async def handle_DATA(self, server, session, envelope):
        reply = await asyncio.get_running_loop().run_in_executor(None, self.receive, envelope)
        if reply is None:
            server.transport.abort()
        return reply or "250 OK"

    def take(self):
        taken, self.received = self.received, []
        return taken


def text_of(message, kind="plain"):
    return message.get_body([kind]).get_content().replace("\r\n", "\n")
