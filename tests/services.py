"""Real PostgreSQL, Redis, Prometheus, OpenLDAP and MariaDB, on loopback or on the lab's `ctl`."""

import base64
import getpass
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import yaml
from agent_metrics import manuals_options
from support import GIB, REPOSITORY, need, output_of, run, wait_for


def free_port():
    """From below the range that the kernel gives out, so that no other socket gets it before its service does."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", 20000 + secrets.randbelow(12000))) as probe:
            return probe.getsockname()[1]


class Service:
    def __init__(self, place, lab):
        self.place, self.lab = place, lab
        self.host = "ctl" if lab else "127.0.0.1"
        self.port = free_port()
        self.process = None

    def command(self, *words):
        return [str(word) for word in (self.lab.command(*words) if self.lab else words)]

    def launch(self, *words):
        need(shutil.which(words[0]), words[0])
        name = Path(words[0]).name
        self.pid_file = self.place / f"{name}.pid"
        keep_pid = ("sh", "-c", f'echo $$ >{self.pid_file}; exec "$@"', "-")
        with (self.place / f"{name}.log").open("w") as log:
            self.process = subprocess.Popen(self.command(*keep_pid, *words), stdout=log, stderr=log)

    def signal(self, name):
        output_of(*self.command("sh", "-c", f"kill -{name} $(cat {self.pid_file})"))

    def stop(self):
        if self.process:
            self.signal("KILL")
            self.process.wait()
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()


class Postgres:
    """A private cluster. It may be started again after `stop` or `crash`, with the same data and `url`."""

    def __init__(self, place, durable=False):
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"), key=lambda path: float(path.parts[-3]))
        need(versions, "PostgreSQL")
        self.programs, self.log = versions[-1].parent, Path(place, "postgres.log")
        self.port, self.process, self.databases = free_port(), None, 0
        self.url = self.url_of("postgres")
        # It refuses to run as root, and no other user can enter pytest's directories.
        self.user = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.getuid() == 0 else {}
        # Each database is hundreds of files, which a disk is slow to make and remove.
        in_memory = not durable and shutil.disk_usage("/dev/shm").free > 2 * GIB
        self.home = tempfile.TemporaryDirectory(prefix="crossjack-postgres-", dir="/dev/shm" if in_memory else None)
        self.data = Path(self.home.name)
        if self.user:
            shutil.chown(self.data, "nobody")
        options = "--no-sync", "--auth=trust", "--username=crossjack", "--encoding=UTF8", "--locale=C"
        output_of(self.programs / "initdb", *options, self.data, cwd="/", **self.user)
        with (self.data / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\nunix_socket_directories = ''\n")
            settings.write(f"fsync = {'on' if durable else 'off'}\nshared_buffers = 32MB\n")
            settings.write("dynamic_shared_memory_type = mmap\n")

    def url_of(self, database):
        return f"postgresql://crossjack@127.0.0.1:{self.port}/{database}"

    def start(self):
        with self.log.open("a") as log:
            command = [self.programs / "postgres", "-D", self.data]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd="/", **self.user)

        def is_ready():
            assert self.process.poll() is None, self.log.read_text()
            return run(self.programs / "pg_isready", "-d", self.url).returncode == 0

        wait_for(is_ready, "PostgreSQL")

    def stop(self, how=signal.SIGINT):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(60)
        self.process = None

    def crash(self):
        """Every process quits at once, and the next start recovers from the log."""
        self.stop(signal.SIGQUIT)

    def ask(self, sql, url=None):
        return output_of(self.programs / "psql", "-XAtq", "-d", url or self.url, "-c", sql).strip()

    def new_database(self):
        self.databases += 1
        self.ask(f"CREATE DATABASE site{self.databases}")
        return self.url_of(f"site{self.databases}")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.crash()
        self.home.cleanup()


class Redis(Service):
    """On the lab it speaks only TLS, and `options` has all that a program needs to reach it."""

    def __init__(self, place, lab=None, settings=""):
        super().__init__(place, lab)
        self.url, port, self.trust = f"redis://{self.host}:{self.port}", f"port {self.port}", ()
        self.options = ("--redis", self.url)
        if lab:
            certificate, key = make_certificate(place, "DNS:ctl")
            self.url, self.trust = f"rediss://ctl:{self.port}", ("--tls", "--cacert", certificate)
            self.options = ("--redis", self.url, "--redis-ca-file", certificate)
            port = f"port 0\ntls-{port}\ntls-cert-file {certificate}\ntls-key-file {key}\ntls-auth-clients no"
        (place / "redis.conf").write_text(f'bind {self.host}\n{port}\nsave ""\nprotected-mode no\n{settings}')

    def start(self):
        self.launch("redis-server", self.place / "redis.conf")
        wait_for(lambda: self.ask("ping"), "Redis")

    def ask(self, *words):
        return run(*self.command("redis-cli", *self.trust, "-h", self.host, "-p", self.port, *words)).stdout.strip()


class Prometheus(Service):
    """With the shipped settings and rules, but faster. `targets` are by job name, and `past` is OpenMetrics text.
    It scrapes agents that have `manuals_options(place)`."""

    def __init__(self, place, lab=None, targets=None, past=None):
        super().__init__(place, lab)
        self.url = f"http://{self.host}:{self.port}"
        shutil.copytree(REPOSITORY / "deploy/prometheus", place / "prometheus")
        manuals_options(place)
        (place / "prometheus/crossjack").mkdir()
        for name in ("metrics.token", "metrics.crt"):
            shutil.copy(place / name, place / "prometheus/crossjack")
        self.settings = place / "prometheus/prometheus.yml"
        settings = yaml.safe_load(self.settings.read_text())
        settings["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        for scrape in settings["scrape_configs"]:
            scrape["static_configs"] = [{"targets": (targets or {}).get(scrape["job_name"], [])}]
        self.settings.write_text(yaml.safe_dump(settings))
        self.data = place / "prometheus/data"
        if past:
            need(shutil.which("promtool"), "promtool")
            (place / "past").write_text(past + "# EOF\n")
            output_of("promtool", "tsdb", "create-blocks-from", "openmetrics", place / "past", self.data)

    def start(self):
        self.launch(
            "prometheus", f"--config.file={self.settings}", f"--storage.tsdb.path={self.data}",
            f"--web.listen-address={self.host}:{self.port}",
        )  # fmt: skip
        wait_for(lambda: self.curl("/-/ready").returncode == 0, "Prometheus")

    def curl(self, path, *options):
        return run(*self.command("curl", "--noproxy", "*", "-sf", self.url + path, *options))

    def query(self, expression):
        answer = json.loads(self.curl("/api/v1/query", "--data-urlencode", f"query={expression}").stdout)
        return [(series["metric"], float(series["value"][1])) for series in answer["data"]["result"]]


def make_certificate(place, name="IP:127.0.0.1"):
    """Signed by itself."""
    certificate, key = place / "certificate.pem", place / "key.pem"
    output_of(
        "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", 2,
        "-subj", "/CN=127.0.0.1", "-addext", f"subjectAltName={name}", "-out", certificate, "-keyout", key,
    )  # fmt: skip
    return certificate, key


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Ldap(Service):
    """OpenLDAP over TLS, which shows `people` only after a login."""

    def __init__(self, place, people):
        super().__init__(place, None)
        need(shutil.which("/usr/sbin/slapd"), "slapd")
        self.certificate, key = make_certificate(place)
        (place / "ldap").mkdir()
        self.settings = place / "slapd.conf"
        self.settings.write_text(
            "".join(f"include /etc/ldap/schema/{name}.schema\n" for name in ("core", "cosine", "inetorgperson"))
            + f"TLSCertificateFile {self.certificate}\nTLSCertificateKeyFile {key}\nmodulepath /usr/lib/ldap\n"
            + f"moduleload back_mdb\ndatabase mdb\ndirectory {place}/ldap\nsuffix o=lab\n"
            + "rootdn cn=hpc,o=lab\nrootpw s3cret\naccess to * by users read\n"
        )
        entries = ["dn: o=lab\nobjectClass: organization\no: lab\n"]
        for number, person in enumerate(people):
            lines = "".join(f"{name}:: {base64.b64encode(text.encode()).decode()}\n" for name, text in person.items())
            entries.append(f"dn: cn={number},o=lab\nobjectClass: inetOrgPerson\ncn: {number}\nsn: x\n{lines}")
        output_of("/usr/sbin/slapadd", "-f", self.settings, input="\n".join(entries))

    def start(self):
        self.launch("/usr/sbin/slapd", "-d", 0, "-f", self.settings, "-h", f"ldaps://127.0.0.1:{self.port}")
        wait_for(lambda: is_listening(self.port), "slapd")


class MariaDb(Service):
    """It runs `script` first."""

    def __init__(self, place, script):
        super().__init__(place, None)
        need(shutil.which("/usr/sbin/mariadbd"), "mariadbd")
        (place / "start.sql").write_text(script)

    def start(self):
        (self.place / "mariadb").mkdir()
        self.launch(
            "/usr/sbin/mariadbd", "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={self.place}/mariadb",
            "--socket=socket", "--bind-address=127.0.0.1", f"--port={self.port}", "--skip-grant-tables",
            "--skip-innodb", "--default-storage-engine=MyISAM", f"--init-file={self.place}/start.sql",
        )  # fmt: skip
        wait_for(lambda: "ready for connections" in (self.place / "mariadbd.log").read_text(), "MariaDB")
