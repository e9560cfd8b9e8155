"""How agents, commands, curl and the Python client come to trust a server. tests/lab has hosts off loopback."""

import shutil
import ssl

import crossjack
import pytest
import yaml
from services import make_certificate
from stand_in_site import Site, record
from support import CLI, SERVER, output_of, run, wait_for, write_secret


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path, [record(1, "ann", "physics")])
    yield made
    made.stop()


def start(site, *options):
    log = site.start_server(*options)
    site.url = f"https://127.0.0.1:{site.port}"
    return log


def pin_of(directory):
    return output_of(SERVER, "--data", directory, "pin").strip()


def complaints(site, monkeypatch, pins="", ca_file=""):
    """What the command and the Python client say against the server. The token has lost its own pin."""
    token = site.token("ann").partition(".")[0]
    monkeypatch.setenv("CROSSJACK_SERVER_PINS", pins)
    options = "--server", site.url, "--token-file", write_secret(site.place / "token", token), "--ca-file", ca_file
    said = run(CLI, "job", "1", *options, env=site.environment | {"CROSSJACK_SERVER_PINS": pins}).stderr
    try:
        crossjack.Client(site.url, token=token, ca_file=str(ca_file) or None).job(1)
    except crossjack.CrossjackError as error:
        return said, str(error)
    return said, ""


def test_the_first_start_makes_a_certificate_that_its_pin_or_a_token_vouches_for(site, monkeypatch):
    start(site)
    pin, other = pin_of(site.place / "data"), pin_of(site.place / "other")
    site.start_agent("--server-pins", pin)
    wait_for(lambda: site.cpu_seconds() == 1.5, "the measurement")
    assert crossjack.Client(site.url, token=site.token("ann")).job(1)["user"] == "ann"
    assert complaints(site, monkeypatch, f"{other},{pin}") == ("", "")
    for pins in ("", other):
        assert all("is not trusted" in said and "server pin`" in said for said in complaints(site, monkeypatch, pins))
    curl = "curl", "--noproxy", "*", "-sk", f"{site.url}/healthz", "--pinnedpubkey"
    assert (run(*curl, pin).returncode, run(*curl, other).returncode) == (0, 90)


def test_an_agent_tells_another_server_nothing_though_it_has_the_key(site):
    start(site)
    log = site.start_agent("--server-pins", pin_of(site.place / "other"))
    wait_for(lambda: "none of the known pins" in log.read_text(), "the refusal")
    assert site.get("/api/v1/health", "root")[1]["messages"] == 0


def test_a_sites_certificate_is_renewed_without_a_restart_and_pins_go_on_working(site, monkeypatch):
    certificate, key = make_certificate(site.place)
    log = start(site, "--tls-certificate", certificate, "--tls-key", key)
    assert complaints(site, monkeypatch, ca_file=certificate) == ("", "")
    assert complaints(site, monkeypatch, pin_of(site.place / "data")) == ("", "")

    def served():
        return ssl.get_server_certificate(("127.0.0.1", site.port))

    (new := site.place / "new").mkdir()
    first, (new_certificate, new_key) = certificate.read_text(), make_certificate(new)
    shutil.copy(new_certificate, certificate)
    wait_for(lambda: served() == first and "stays in use" in log.read_text(), "the half-done renewal to be named")
    shutil.copy(new_key, key)
    wait_for(lambda: served() == new_certificate.read_text(), "the new certificate")
    site.url = site.url.replace("127.0.0.1", "localhost")
    assert all("mismatch" in said for said in complaints(site, monkeypatch, ca_file=certificate))


def test_a_host_that_allows_only_p384_is_obeyed(site):
    (policy := site.place / "openssl.cnf").write_text(
        "openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n[c]\nGroups = P-384\n"
    )
    usual, site.environment = site.environment, site.environment | {"OPENSSL_CONF": str(policy)}
    start(site)
    for site.environment in (site.environment, usual):
        assert site.crossjack("ann", "1").stderr == ""
    assert run("openssl", "s_client", "-groups", "P-256", f"127.0.0.1:{site.port}", input="").returncode == 1


OLD = "client:\n  server: http://monitor:7470\nagent:\n  server: http://monitor:7470\nserver:\n  listen: 0.0.0.0:7470\n"


@pytest.mark.parametrize("before", ["", OLD, "# Ours.\nagent:\n    interval: 20", "tls:\nprice: {core_hour: 1}\n"])
def test_setup_adds_what_is_missing_and_keeps_the_rest(tmp_path, monkeypatch, before):
    (file := tmp_path / "config.yaml").write_text(before)
    monkeypatch.setenv("CROSSJACK_CONFIG", str(file))
    setup = SERVER, "setup", "monitor", "--data", tmp_path / "data", "--key-file", tmp_path / "key"
    output_of(*setup)
    made = file.read_text(), (tmp_path / "key").read_bytes()
    settings = yaml.safe_load(made[0])
    assert settings["client"]["server"] == settings["agent"]["server"] == "https://monitor:7470"
    assert (settings["server"]["listen"], settings["tls"]["server_pins"]) == ("0.0.0.0:7470", pin_of(tmp_path / "data"))
    assert set(before.replace("http:", "https:").splitlines()) <= set(made[0].splitlines())
    output_of(*setup)
    assert made == (file.read_text(), (tmp_path / "key").read_bytes())


def test_setup_names_what_it_cannot_write(tmp_path, monkeypatch):
    (file := tmp_path / "config.yaml").write_text("agent: {interval: 20}\n")
    monkeypatch.setenv("CROSSJACK_CONFIG", str(file))
    result = run(SERVER, "setup", "monitor", "--data", tmp_path / "data", "--key-file", tmp_path / "key")
    assert result.returncode == 1 and "https://monitor:7470 in agent.server" in result.stderr
    assert yaml.safe_load(file.read_text())["agent"] == {"interval": 20}


def test_setup_keeps_the_sites_port_and_does_not_pass_over_another_host(tmp_path, monkeypatch):
    (file := tmp_path / "config.yaml").write_text(OLD.replace("7470", "7480"))
    monkeypatch.setenv("CROSSJACK_CONFIG", str(file))
    setup = SERVER, "--data", tmp_path / "data", "--key-file", tmp_path / "key", "setup"
    assert "https://monitor:7480" in output_of(*setup, "monitor")
    made = file.read_text()
    for address, status in (("other", 1), ("monitor:7490", 1), ("2001:db8::1", 2), ("http://monitor", 2)):
        assert (run(*setup, address).returncode, file.read_text()) == (status, made)


def test_the_log_names_a_lost_certificate_and_plain_http(site):
    site.environment["CROSSJACK_SERVER_PINS"] = pin_of(site.place / "other")
    log = start(site, "--allow-plain-http", "true")
    wait_for(lambda: "allow_plain_http is on" in log.read_text(), "the log")
    assert "put the earlier" in log.read_text()
    assert "also takes plain HTTP" in site.crossjack("root", command="doctor").stdout
