"""Where exports go, on loopback: stand-ins for GRACC and Elasticsearch that can fail, and a real OpenSearch."""

import json
import os
import re
import shutil
import urllib.request
from pathlib import Path
from urllib.parse import parse_qs
from xml.etree import ElementTree

from services import Service, free_port, is_listening
from support import REPOSITORY, need, output_of, wait_for
from web import Loopback

# GRACC takes two records for one if they differ in no other fields.
NOT_IN_CHECKSUM = set(
    "RecordId CreateTime GlobalUsername LocalUserId VOName ReportableVOName CommonName SiteName Grid type".split()
)
BULK_ERRORS = {400: "mapper_parsing_exception", 409: "version_conflict_engine_exception"}


def seconds_of(duration):
    hours, minutes, seconds = re.fullmatch(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?", duration).groups("0")
    return round(int(hours) * 3600 + int(minutes) * 60 + float(seconds), 6)


def raw_record(record):
    """The JSON that GRACC's collector makes of a JobUsageRecord."""

    def plain(name):
        return name.rpartition("}")[2]

    raw = {"type": plain(record.tag), "CpuDuration": 0}
    for element in record:
        tag, text = plain(element.tag), element.text
        notes = {plain(name): value for name, value in element.attrib.items()}
        if tag == "RecordIdentity":
            raw |= {"RecordId": notes["recordId"], "CreateTime": notes["createTime"]}
        elif tag.endswith("Identity"):
            raw |= {plain(child.tag): child.text for child in element}
        elif tag == "CpuDuration":
            raw[tag] += seconds_of(text)
            raw |= {f"{tag}_{notes['usageType']}": seconds_of(text)} if "usageType" in notes else {}
        elif tag == "Resource":
            raw[f"{tag}_{notes['description']}"] = text
        elif tag == "WallDuration" or tag.endswith("Time"):
            raw[tag] = seconds_of(text) if tag == "WallDuration" else text
        else:
            raw[tag] = text
            raw |= {f"{tag}_{name}": seconds_of(v) if name == "phaseUnit" else v for name, v in notes.items()}
    raw["ResourceType"] = raw.pop("Resource_ResourceType", "Batch").replace("BatchPilot", "Payload")
    return raw


def raw_records(bundle):
    envelope = ElementTree.fromstring(bundle)
    assert envelope.tag == "RecordEnvelope"
    return [raw_record(record) for record in envelope]


def bulk_documents(text):
    """By their ids."""
    lines = [json.loads(line) for line in text.split("\n")[:-1]]
    return [([*action.values()][0]["_id"], document) for action, document in zip(lines[::2], lines[1::2], strict=True)]


class Receiver(Loopback):
    """Both in one. `fault(body)` gives None, a status and a body to answer with, or "lost" to store the records and
    then hang up. `verdict(document)` gives a bulk item's status, that and its error's type, or None."""

    def __init__(self, certificate=None):
        super().__init__(certificate)
        self.fault = lambda body: None
        self.verdict = lambda document: None
        self.kept = {"gracc": {}, "bulk": {}}
        self.repeats = {"gracc": 0, "bulk": 0}
        self.requests = []

    def answer(self, request):
        body = request.rfile.read(int(request.headers["Content-Length"])).decode()
        self.requests.append((request.path, request.headers, body))
        fault = self.fault(body) if request.command == "POST" else None
        answered = fault if isinstance(fault, tuple) else self.take(request.path, body)
        return None if fault == "lost" else answered

    def keep(self, kind, key, record):
        is_new = self.kept[kind].setdefault(key, record) is record
        self.repeats[kind] += not is_new
        return 201 if is_new else 409

    def take(self, path, body):
        if path == "/gratia-servlets/rmi":
            form = {name: value for name, [value] in parse_qs(body).items()}
            assert form["command"] == "multiupdate" and form["from"]
            for raw in raw_records(form["arg1"]):
                self.keep("gracc", repr(sorted(item for item in raw.items() if item[0] not in NOT_IN_CHECKSUM)), raw)
            return 200, "OK"
        if not path.endswith("/_bulk"):
            return 200, '{"acknowledged": true}'
        [action] = json.loads(body.partition("\n")[0])
        items = []
        for id, document in bulk_documents(body):
            verdict = self.verdict(document)
            if not verdict and action == "index" and id in self.kept["bulk"]:
                self.kept["bulk"][id], verdict = document, 200
            verdict = verdict or self.keep("bulk", id, document)
            status, kind = verdict if isinstance(verdict, tuple) else (verdict, BULK_ERRORS.get(verdict, "exception"))
            error = {"error": {"type": kind, "reason": "not today"}} if status > 299 else {}
            items.append({action: {"_id": id, "status": status, **error}})
        return 200, json.dumps({"errors": any("error" in item[action] for item in items), "items": items})

    def records(self, kind):
        return list(self.kept[kind].values())

    def ids(self, kind):
        return sorted(record["LocalJobId" if kind == "gracc" else "JobId"] for record in self.records(kind))


class OpenSearch(Service):
    def __init__(self, place):
        super().__init__(place, None)
        self.prefix = Path(os.environ.get("CROSSJACK_OPENSEARCH", REPOSITORY / "build/opensearch"))
        need(self.prefix.is_dir(), "OpenSearch; `make opensearch` installs it")
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        home = self.prefix / "libexec/opensearch"
        settings = shutil.copytree(home / "config", self.place / "opensearch")
        (settings / "jvm.options").write_text("-Xms400m\n-Xmx400m\n-XX:TieredStopAtLevel=1\n" + "".join(
            line for line in (settings / "jvm.options").open() if re.match(r"[\d:-]*-(javaagent|D|-add)", line)
        ))  # fmt: skip
        (settings / "opensearch.yml").write_text(
            f"network.host: 127.0.0.1\nhttp.port: {self.port}\ntransport.port: {free_port()}\n"
            f"discovery.type: single-node\npath.data: {self.place}/index\npath.logs: {self.place}/logs\n"
            "cluster.routing.allocation.disk.threshold_enabled: false\n"
        )
        user = []
        if os.geteuid() == 0:  # It does not run as root.
            output_of("chown", "-R", "nobody", self.place)
            user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        java = f"OPENSEARCH_JAVA_HOME={self.prefix}/lib/jvm"
        self.launch(*user, "env", java, f"OPENSEARCH_PATH_CONF={settings}", home / "bin/opensearch")
        wait_for(lambda: is_listening(self.port) or self.process.poll(), "OpenSearch", 600)
        assert self.process.poll() is None, next(self.place.glob("*.log")).read_text()
        self.ask("/_cluster/health?wait_for_status=yellow")

    def ask(self, path, body=None, method=None):
        request = urllib.request.Request(self.url + path, json.dumps(body).encode() if body else None, method=method)
        request.add_header("Content-Type", "application/json")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
            return json.load(response)
