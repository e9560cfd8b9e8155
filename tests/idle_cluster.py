"""Running jobs with idle GPUs, with stand-ins for Slurm and the server, and a real mail server."""

import http.server
import json
import threading
import time
from contextlib import contextmanager

from alerts_site import HOUR, AlertsSite, job
from mail_server import SmtpServer
from stand_in_site import Site
from support import CLI

FLAG = "cancel-zero-gpu-jobs"
FOLDER = "cancel_zero_gpu_jobs"
FIRST_WINDOW = {"first_warning_minutes": 60, "cancel_minutes": 120}
SLIDING = {"sliding_warning_minutes": 60, "sliding_cancel_minutes": 120}


class Cluster(AlertsSite):
    """Its jobs started five hours ago. Their GPUs have never been busy, unless `cards` says otherwise."""

    def __init__(self, place, smtp, server):
        super().__init__(place, smtp.port)
        self.smtp = smtp
        self.start = int(time.time()) - 5 * HOUR
        self.cards, self.queue = {}, {}
        self.is_served = True
        self.slurm = Site(place, [])
        self.scancel = f"""echo "$@" >>{place}/cancelled; /bin/sed -i "s/^$4 RUNNING/$4 COMPLETING/" {place}/queue"""
        self.set_tool("scancel", self.scancel)
        self.set_tool("squeue", f"/bin/cat {place}/queue")
        (place / "token").write_text("token")
        self.environment = {**self.slurm.environment, "CROSSJACK_TOKEN_FILE": str(place / "token")}
        self.environment["CROSSJACK_SERVER"] = f"http://127.0.0.1:{server.server_port}"
        self.entry = {"cluster": "far", "partitions": "main", "sampling_period_minutes": 15, **FIRST_WINDOW}
        self.config[FLAG] = self.entry
        self.add("1")

    def set_tool(self, name, script):
        (self.slurm.tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.slurm.tools / name).chmod(0o755)

    def add(self, id, user="ann", **cells):
        running = {"Cluster": "far", "State": "RUNNING", "Start": self.start, "End": "Unknown", "AdminComment": ""}
        self.jobs.append(job(id, user, 5, gpus=[0], **{**running, **cells}))

    def report_of(self, cluster, id):
        now = time.time()
        card = {"utilization": 0, "measured_since": self.start, "measured_until": now}
        cards = [{**card, **change} for change in self.cards.get(id, [{}])]
        return {
            "schema": 1, "cluster": cluster, "id": id, "state": "RUNNING", "start_time": self.start,
            "elapsed_seconds": now - self.start, "gpu": {"allocated": 1}, "gpus": cards,
        }  # fmt: skip

    def command(self, *arguments):
        (self.place / "jobs.json").write_text(json.dumps(self.jobs))
        lines = {row["JobID"]: f"RUNNING {self.start} {row['User']}" for row in self.jobs} | self.queue
        (self.place / "queue").write_text("CLUSTER: far\n" + "".join(f"{id} {line}\n" for id, line in lines.items()))
        return [str(word) for word in (CLI, "alerts", "--config-file", self.write_config(), *arguments)]

    def actions(self, *arguments, **options):
        return self.column("action", FLAG, *arguments, **options)

    def let_pass(self, seconds):
        """By moving the warnings into the past."""
        for file in self.place.glob(f"violations/{FOLDER}/.warnings/*"):
            kind, sent, elapsed = file.read_text().split()
            file.write_text(f"{kind} {float(sent) - seconds} {float(elapsed) - seconds}\n")

    def cancelled(self):
        path = self.place / "cancelled"
        return path.read_text().splitlines() if path.exists() else []


@contextmanager
def idle_cluster(place):
    class Reports(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            _, _, route = self.path.partition("/api/v1/jobs/")
            body = json.dumps(made.report_of(*route.split("/")) if route else {"error": "ask sacct"}).encode()
            self.send_response(200 if route and made.is_served else 503)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

    with SmtpServer() as smtp, http.server.ThreadingHTTPServer(("127.0.0.1", 0), Reports) as server:
        made = Cluster(place, smtp, server)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield made
        finally:
            server.shutdown()
