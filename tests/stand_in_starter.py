"""A sandbox, and a listener that speaks as much chirp as HTCondor's starter does for delayed updates."""

import contextlib
import os
import re
import socketserver
import threading

from support import wait_for

MACHINE_AD = 'Name = "slot1_1@n1"\nCpus = 2\nMemory = 256\nGPUs = 0\n'


class Starter(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, sandbox):
        super().__init__(("127.0.0.1", 0), Conversation)
        self.sandbox = sandbox
        self.requests = []
        self.values = {}
        self.answer = lambda line: b"0\n"
        sandbox.mkdir()
        (sandbox / ".chirp.config").write_text(f"127.0.0.1 {self.server_address[1]} c00kie\n")
        (sandbox / ".job.ad").write_text('GlobalJobId = "ap1#12.0#1798194959"\nRequestCpus = 2\n')
        (sandbox / ".machine.ad").write_text(MACHINE_AD)
        files = {"CHIRP_CONFIG": ".chirp.config", "JOB_AD": ".job.ad", "MACHINE_AD": ".machine.ad"}
        self.env = {**os.environ, **{f"_CONDOR_{key}": str(sandbox / name) for key, name in files.items()}}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def number(self, name):
        return float(self.values[name])

    def wait_for_final(self):
        wait_for(lambda: self.values.get("Final") == "true", "the last update")


class Conversation(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):  # The wrapper has been killed.
            self.converse()

    def converse(self):
        for line in self.rfile:
            self.server.requests.append(line)
            words = [re.sub(r"\\(.)", r"\1", word) for word in re.findall(r"(?:\\.|\S)+", line.decode())]
            if words[0] == "set_job_attr_delayed" and len(words) == 3 and len(words[2].encode()) <= 993:
                self.server.values[words[1].removeprefix("ChirpCrossjack")] = words[2]
            answer = self.server.answer(line)
            if answer is None:
                return
            self.wfile.write(answer)
