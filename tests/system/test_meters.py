"""The agent on recorded meters and BMCs."""

import base64
import json
import threading

import pytest
from fake_node import FakeNode
from support import AGENT, output_of, public_data, run, wait_for
from web import Web


@pytest.fixture
def node(tmp_path):
    return FakeNode(tmp_path)


def sensors(node, archive, meter):
    output_of("tar", "--no-same-owner", "-xzf", public_data(archive) / "sys.tar.gz", "-C", node.root)
    output_of("chmod", "-R", "u+w", node.root)
    snapshot = node.once()
    return snapshot, [
        (x["part"], x["joules"], x["watts"]) for x in snapshot["energy"]["sensors"] if x["meter"] == meter
    ]


def test_two_sockets_hwmon_and_cray(node):
    snapshot, rapl = sensors(node, "power-sysfs-ceems", "rapl")
    assert [(part, joules) for part, joules, _ in rapl] == [
        ("package-0", 258218.293244),
        ("dram", 24468.409791),
        ("package-1", 130570.505826),
        ("dram", 64930.394974),
    ]
    cray = {x["part"]: x["watts"] for x in snapshot["energy"]["sensors"] if x["meter"] == "cray"}
    assert cray == {"node": 873, "cpu": 83, "memory": 75, "accel0": 99, "accel1": 197, "accel2": 263, "accel3": 123}
    # The recorded counters stand still, so the meter that gives power is used.
    assert (snapshot["energy"]["meter"], snapshot["energy"]["watts"]) == ("hwmon-cpu", pytest.approx(270 + 156))
    assert snapshot["node"]["node_rated_watts_per_cpu"] == 2 * 150 / 2


def test_cores_are_a_part_of_their_package(node):
    snapshot, rapl = sensors(node, "power-sysfs-node-exporter", "rapl")
    assert rapl == [("package-0", 240422.366267, None)]
    assert (snapshot["energy"]["meter"], snapshot["energy"]["watts"]) == ("model", None)


def watts_of(node, **energy):
    node.configure(energy=energy)
    snapshot = node.once()
    return snapshot["energy"]["meter"], snapshot["energy"]["watts"] and round(snapshot["energy"]["watts"], 1)


@pytest.mark.parametrize(
    "name, watts",
    [
        ("ipmitool-dcmi-power-reading.txt", 2578),
        ("ipmi-dcmi.txt", 332),
        ("ipmiutil-dcmi.txt", 49),
        ("cray-capmc.json", 5942),
    ],
)
def test_ipmi(node, name, watts):
    assert watts_of(node, ipmi_command=f"cat {public_data('bmc-ceems') / name}") == ("ipmi", watts)


def test_fault_59_a_chassis_is_counted_once(node):
    assert watts_of(node, ipmi_command="echo Current Power: 1600 Watts", nodes_per_chassis=4) == ("ipmi/4", 400)


def test_fault_58_a_meter_that_is_off_gives_way_to_the_next(node):
    node.write("sys/class/hwmon/hwmon0/name", "power_meter\n")
    node.write("sys/class/hwmon/hwmon0/power1_average", "212000000\n")
    assert watts_of(node, ipmi_command="echo Instantaneous power reading: 0 Watts") == ("hwmon", 212)
    assert "the ipmi meter is passed over: it reads 0 W, so its metering is off" in node.once()["warnings"]


def link(path):
    return {"@odata.id": path}


def test_redfish_asks_which_chassis_where_that_is_unclear(node):
    files = public_data("bmc-ceems") / "redfish"
    pages = {json.loads(path.read_text())["@odata.id"]: path.read_text() for path in files.iterdir()}
    node.write("login", "root:calvin\n")
    (node.root / "login").chmod(0o600)
    with Web(pages | {"/redfish/v1/": (files / "service_root.json").read_text()}) as web:
        node.configure(energy={"redfish": web.url, "redfish_login_file": str(node.root / "login")})
        assert "/redfish/v1/Chassis/Chassis-1 or /redfish/v1/Chassis/Chassis-2" in node.once()["warnings"][0]
        assert web.headers[0]["Authorization"] == "Basic " + base64.b64encode(b"root:calvin").decode()
        for chassis, watts in ((1, 344), (2, 1696)):
            assert watts_of(node, redfish=f"{web.url}/redfish/v1/Chassis/Chassis-{chassis}") == ("redfish", watts)


@pytest.mark.parametrize("name, watts", [("dell_power", 429), ("hp_power", 221), ("hp_power_subsys", 2 * 937.4)])
def test_redfish_of_dell_and_hpe(node, name, watts):
    files, chassis = public_data("bmc-telegraf"), "/redfish/v1/Chassis/1"
    supplies = f"{chassis}/PowerSubsystem/PowerSupplies"
    made = {
        "/redfish/v1/": {"Chassis": link("/redfish/v1/Chassis")},
        "/redfish/v1/Chassis": {"Members": [link(chassis)]},
        chassis: {"PowerSubsystem" if "subsys" in name else "Power": link(f"{chassis}/meter")},
        supplies: {"Members": [link(f"{supplies}/Bay1"), link(f"{supplies}/Bay2")]},
        **{f"{supplies}/Bay{bay}": {"Metrics": link(f"{supplies}/Metrics")} for bay in (1, 2)},
    }
    recorded = {f"{chassis}/meter": name, f"{supplies}/Metrics": "hp_power_subsys_metrics"}
    pages = {path: json.dumps(page) for path, page in made.items()}
    with Web(pages | {path: (files / f"{file}.json").read_text() for path, file in recorded.items()}) as web:
        assert watts_of(node, redfish=web.url) == ("redfish", watts)


def test_a_bmc_and_an_exporter_that_hang_slow_no_sample(node):
    done = threading.Event()

    def never():
        return str(done.wait())

    node.add_job(1)
    with Web({"/redfish/v1/": never, "/metrics": never}) as web:
        node.configure(gpu={"dcgm": web.url}, energy={"redfish": web.url})
        with node.agent():
            wait_for(lambda: len(web.headers) == 2, "both to be asked")
            node.add_job(1, cpu_seconds=5)
            node.wait_for("crossjack_job_cpu_seconds_total", [5])
            assert len(web.headers) == 2 and node.values("crossjack_node_energy_info", 'meter="model"') == [1]
            wait_for(lambda: node.values("crossjack_job_energy_joules_total")[0] > 0, "an estimate")
        done.set()


def test_a_misspelt_meter_is_refused(node):
    node.configure(energy={"meters": ["rapl", "impi"]})
    result = run(AGENT, "--once", "--root", node.root, env=node.env)
    assert (result.returncode, "'impi', but the meters are cray" in result.stderr) == (2, True)
