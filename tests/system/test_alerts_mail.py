"""Alerts by mail, through real SMTP and LDAP servers."""

import email
import email.policy
import pwd
import shutil
import socket
import subprocess
import threading

import pytest
from alerts_site import DAY, IDLE_GPUS, LOW_CPU, NOW, WEEK_CONFIG, AlertsSite, job
from mail_server import MailServer, SmtpServer, text_of
from services import Ldap, make_certificate
from support import CLI, WEEK, need, run

IDLE = "zero-util-gpu-hours"
FOLDER = "zero_util_gpu_hours"
HEADER = "User,Cluster,Alert-Partitions,JobID,Partition,GPUs,GPUs-Unused,GPU-Hours-At-0%,Email-Sent"


@pytest.fixture
def smtp():
    with SmtpServer() as server:
        yield server


@pytest.fixture
def site(tmp_path, smtp):
    site = AlertsSite(tmp_path, smtp.port)
    site.jobs = [job(1, gpus=[0, 90])]
    site.config[IDLE] = dict(IDLE_GPUS)
    return site


def recipients(smtp):
    return [message["X-RcptTo"] for message in smtp.take()]


def test_a_user_is_mailed_once_in_a_period_and_the_report_says_when(site, smtp):
    site.config[IDLE]["admin_emails"] = ["boss@lab.invalid"]
    assert (site.column("mail", IDLE), smtp.received) == (["due"], [])
    assert site.column("mail", IDLE, "--email") == ["sent now"]
    mail, copy = smtp.take()
    assert (mail["X-RcptTo"], mail["From"]) == ("ann@lab.invalid", "HPC Support <hpc@lab.invalid>")
    assert (mail["Reply-To"], mail["Subject"]) == ("help@lab.invalid", "lab: GPUs that did nothing")
    assert mail["Date"].datetime and mail["Message-ID"].endswith("@lab.invalid>")
    assert text_of(mail).startswith("Hello ann,\n\nIn the last 7 days") and "#SBATCH --gres=gpu:1" in text_of(mail)
    assert (copy["X-RcptTo"], text_of(copy)) == ("boss@lab.invalid", text_of(mail))
    assert site.log_file(FOLDER, "ann").read_text() == (
        f"{HEADER}\nann,lab,ALL-PARTITIONS,1,main,2,1,10,03/09/2026 12:00:00\n"
    )

    site.jobs.append(job(2, gpus=[0], ended=NOW + 6 * DAY))
    (row,) = site.rows(IDLE, "--email", now=NOW + 7 * DAY - 1)
    assert (row["emails"], row["last_email_time"], row["mail"], smtp.received) == (1, NOW, "not before 2026-03-16", [])
    assert site.column("emails", IDLE, "--email", "--no-emails-to-admins", now=NOW + 7 * DAY) == [2]
    assert recipients(smtp) == ["ann@lab.invalid"]


def test_copies_alone_are_not_logged_and_the_report_goes_beside_them(site, smtp):
    site.config[IDLE]["admin_emails"] = ["boss@lab.invalid"]
    site.config["report-emails"] = ["ops@lab.invalid"]
    result = site.run(f"--{IDLE}", "--email", "--no-emails-to-users", "--report")
    copy, report = smtp.take()
    assert (copy["X-RcptTo"], report["X-RcptTo"]) == ("boss@lab.invalid", "ops@lab.invalid")
    assert site.log(FOLDER, "ann") == []
    assert text_of(report).strip() == result.stdout.strip()
    assert "<td align=\"left\">ann</td>" in text_of(report, "html")


def test_the_sites_template_is_filled_and_a_jobs_name_stays_text(site, smtp):
    site.jobs = [job(1, gpus=[0], JobName="<b><DAYS>\nBcc: e@x\n.\n")]
    form = '\ufeff<GREETING>\r\n<GPU-HOURS> in <DAYS> & <TYPO> <a href="https://lab.invalid">a<b</a>'
    form += "\r\n<TABLE>\r\n<JOBSTATS>"
    (site.place / "idle.txt").write_bytes(form.encode())
    site.config[IDLE].update(email_file="idle.txt", email_subject="Så\nBcc: e@x")
    site.rows(IDLE, "--email")
    (mail,) = smtp.take()
    assert (mail["X-RcptTo"], mail["Bcc"], mail["Subject"]) == ("ann@lab.invalid", None, "Så\\nBcc: e@x")
    text, html = text_of(mail), text_of(mail, "html")
    assert text.startswith("Hello ann,\n10 in 7 & <TYPO> <https://lab.invalid> a<b\n")
    assert "<b><DAYS>\\nBcc: e@x\\n.\\n" in text and "    $ jobstats 1\n\nFor jobs like 1" in text
    assert "&#60;b&#62;&#60;DAYS&#62;" in html and '<a href="https://lab.invalid">a&#60;b</a>' in html
    assert "<TYPO>, for which there is no value" in site.complaints


@pytest.mark.parametrize("name", ["gone.txt", "latin.txt"])
def test_a_template_that_cannot_be_read_stops_all_mail(site, smtp, name):
    (site.place / "latin.txt").write_bytes("Déjà vu".encode("cp1252"))
    site.config["low-cpu-efficiency"] = {**LOW_CPU, "email_file": name}
    result = site.run("--all", "--email")
    assert (result.returncode, name in result.stderr, smtp.received) == (1, True, [])


def test_a_cluster_without_a_name_of_its_own_and_a_silent_greeting_leave_no_holes(site):
    (site.place / "form").write_text("<GREETING> Your <NAME> jobs")
    site.config.update({"greeting-method": "custom", "greeting-command": "true"})
    site.config[IDLE]["email_file"] = "form"
    for is_stale in (False, True):
        site.rows(IDLE, "--preview", "mails")
        assert ("earlier preview" in site.complaints) == is_stale
    assert "Hello ann, Your lab jobs" in (site.place / "mails/0001-ann@lab.invalid.txt").read_text()


def test_a_digest_has_all_alerts_and_logs_each(site, smtp):
    site.jobs = [job(1, gpus=[0], cores=16, busy=0.25), job(2, "ben", gpus=[0])]
    site.config.update({"digest": True, "low-cpu-efficiency": {**LOW_CPU, "admin_emails": "boss@lab.invalid"}})
    assert site.run("--all", "--email").returncode == 0
    digest, copy, single = smtp.take()
    assert (digest["Subject"], single["X-RcptTo"]) == ("2 things about your recent jobs", "ben@lab.invalid")
    assert text_of(digest).count("Hello") == 1 and "#SBATCH --cpus-per-task=5" in text_of(digest)
    assert "1. lab: GPUs that did nothing" in text_of(digest) and "GPUs that did nothing" not in text_of(copy)
    assert site.log(FOLDER, "ann") and site.log("low_cpu_efficiency", "ann")[0]["Efficiency"] == "25"


def test_a_preview_fills_every_template_and_changes_nothing(site, smtp):
    command = site.command("--all", "--preview", site.place / "mails")
    del site.config[IDLE]
    config = site.write_config()
    config.write_text(config.read_text() + WEEK_CONFIG.read_text())
    result = run(*command[:5], WEEK, *command[6:])
    assert (result.returncode, result.stderr, smtp.received) == (0, "", [])
    assert not (site.place / "violations").exists()
    mails = [email.message_from_bytes(file.read_bytes(), policy=email.policy.default)
             for file in site.place.glob("mails/*.eml")]  # fmt: skip
    assert len({mail["Subject"].split(": ")[1] for mail in mails}) == 13
    assert [text for text in map(text_of, mails) if "<" in text or "nan" in text] == []


def test_overlapping_runs_send_one_mail(site, smtp):
    smtp.on_data = lambda: threading.Event().wait(0.5) or "250 OK"
    command = site.command(f"--{IDLE}", "--email")
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [each.wait() for each in runs] == [0] * 4
    assert (recipients(smtp), len(site.log(FOLDER, "ann"))) == (["ann@lab.invalid"], 1)


@pytest.mark.parametrize("fate", ["killed", "no answer"])
def test_a_mail_that_may_have_gone_is_neither_repeated_nor_logged(site, smtp, fate):
    site.jobs.append(job(2, "ben", gpus=[0]))
    started = threading.Event()

    def interrupt():
        started.wait()
        smtp.on_data = lambda: "250 OK"
        if fate == "killed":
            first.kill()

    smtp.on_data = interrupt
    first = subprocess.Popen(site.command(f"--{IDLE}", "--email"), env=site.environment, stdout=subprocess.DEVNULL)
    started.set()
    assert first.wait() == (-9 if fate == "killed" else 1)
    assert site.column("mail", IDLE, "--email")[0] == "unconfirmed on 2026-03-09"
    assert (sorted(recipients(smtp)), site.log(FOLDER, "ann")) == (["ann@lab.invalid", "ben@lab.invalid"], [])


def test_one_refused_address_does_not_cost_the_others(site, smtp):
    site.jobs += [job(2, "ben", gpus=[0]), job(3, "../cat", gpus=[0])]
    site.config["external-emails"] = {"ben": "ben@elsewhere.invalid"}
    smtp.refused_addresses = {"ann@lab.invalid"}
    assert site.column("mail", IDLE, "--email", status=1) == ["log unreadable", "failed", "sent now"]
    assert (recipients(smtp), "550" in site.complaints) == (["ben@elsewhere.invalid"], True)


@pytest.mark.parametrize("way", ["smtp", "sendmail"])
def test_a_statement_goes_to_those_of_its_addresses_that_are_not_refused(site, smtp, way):
    if way == "sendmail":
        need(shutil.which("msmtp"), "msmtp")
        program = site.place / "sendmail"
        program.write_text(f'#!/bin/sh\nexec msmtp --host=127.0.0.1 --port={smtp.port} "$@"\n')
        program.chmod(0o755)
        site.config["sendmail"] = str(program)
    site.jobs = [job(1, ended=NOW - 20 * DAY)]
    addresses = [f"{name}@lab.invalid" for name in ("gone", "pi", "left", "office")]
    site.config["account-emails"] = {"physics": addresses}
    smtp.refused_addresses = set(addresses)
    site.rows("statements", "--email", status=1)
    assert ("cannot send" in site.complaints, "550" in site.complaints, smtp.received) == (True, True, [])
    smtp.refused_addresses = set(addresses[::2])
    site.rows("statements", "--email", status=1)
    assert [f"but not to {address}" in site.complaints for address in addresses] == [True, False, True, False]
    site.rows("statements", "--email")
    assert ", ".join(recipients(smtp)) == "pi@lab.invalid, office@lab.invalid"


@pytest.mark.parametrize("written, name", [
    ("Research Computing, IT ", "Research Computing, IT"), ('"Computing, IT" ', "Computing, IT"),
    ('Dr. "Q" (HPC): a\\b', 'Dr. "Q" (HPC): a\\b'), ('"Åsa, IT" ', "Åsa, IT"),
])  # fmt: skip
def test_a_senders_name_stays_one_name(site, smtp, written, name):
    site.config["sender"] = site.config["reply-to"] = f"{written}<hpc@lab.invalid>"
    site.rows(IDLE, "--email")
    (mail,) = smtp.take()
    for header in (mail["From"], mail["Reply-To"]):
        assert [(each.display_name, each.addr_spec) for each in header.addresses] == [(name, "hpc@lab.invalid")]


@pytest.mark.parametrize("sender", ["a@lab.invalid, b@lab.invalid", "A <a@lab.invalid>, B <b@lab.invalid>"])
def test_two_senders_are_refused(site, sender):
    site.config["sender"] = sender
    result = site.run(f"--{IDLE}", "--email")
    assert (result.returncode, "takes one address" in result.stderr) == (2, True)


ROW = "ann,lab,\"gpu,main\",1,main,2,1,10,03/04/2026 09:30:00"


@pytest.mark.parametrize("text", [
    f"{HEADER}\n{ROW}\n",
    f"\ufeffViolations\r\n\r\n{HEADER.upper()}\r\n,,,\r\n{ROW.replace('lab', 'Lab')}",
    f"{HEADER.replace(',', ';')}\nann;lab;main, gpu;1;main;2;1;10,0;2026-03-04 09:30\n",
    "Email Sent\tCluster\tAlert_Partitions\n3/4/2026 9:30 AM\tlab\tgpu,main\n",
])  # fmt: skip
def test_an_old_violation_file_holds_mail_back_and_is_added_to(site, smtp, text):
    site.config[IDLE]["partitions"] = ["main", "gpu"]
    site.write_log(FOLDER, "ann", text)
    assert (site.column("mail", IDLE, "--email"), smtp.received) == (["not before 2026-03-11"], [])
    assert site.column("mail", IDLE, "--email", now=NOW + 3 * DAY) == ["sent now"]
    assert site.log_file(FOLDER, "ann").read_bytes().startswith(text.encode())
    assert site.column("emails", IDLE, now=NOW + 3 * DAY) == [2]


def test_a_violation_file_in_doubt_holds_mail_back_and_names_its_line(site, smtp):
    site.write_log(FOLDER, "ann", f"{HEADER}\n{ROW.replace('03/04', '24/02')}\n")
    assert (site.column("mail", IDLE, "--email", status=1), smtp.received) == (["log unreadable"], [])
    assert "ann.csv, line 2: its Email-Sent is no time" in site.complaints


def test_an_exemption_ends_with_its_last_day(site, smtp):
    site.config["exemptions"] = [
        {"user": "ann", "until": "2026-03-09", "alerts": [IDLE], "reason": "a benchmark"},
        {"user": "ann", "until": "2027-01-01", "cluster": "other"},
        {"user": "ann", "until": "2027-01-01", "alerts": "low-cpu-efficiency"},
    ]
    assert site.column("mail", IDLE, "--email") == ["exempt until 2026-03-09"]
    assert site.column("mail", IDLE, "--email", now=NOW + DAY) == ["sent now"]
    assert "The exemption of ann ended on 2026-03-09" in site.complaints


@pytest.mark.parametrize("scope", [{"cluster": "all", "alerts": "all"}, {"cluster": "*"}, {"cluster": ["Lab"]}])
def test_an_exemption_can_be_for_all(site, scope):
    site.config["exemptions"] = [{"user": "ann", "until": "2026-03-09", **scope}]
    assert site.column("mail", IDLE) == ["exempt until 2026-03-09"]


@pytest.mark.parametrize("method, days_later, mailed", [
    ("file", 0, False), ("file", 1, True), ("file", 5, False), ("usa", 0, True), ("usa", 6, False),
    ("custom", 0, False),
])  # fmt: skip
def test_users_are_mailed_on_working_days_and_admins_on_all(site, smtp, method, days_later, mailed):
    (site.place / "holidays").write_text("Holidays 2026\r\n\r\n2026-01-01\r\n2026-03-09  # Ours\r\n")
    (site.place / "workday").write_text('#!/bin/sh\n[ "$1" = 2026-03-09 ] && echo no\n')
    (site.place / "workday").chmod(0o755)
    site.config.update({"workday-method": method, "holidays-file": "holidays", "workday-command": "./workday"})
    site.config["report-emails"] = "ops@lab.invalid"
    site.rows(IDLE, "--email", "--report", now=NOW + days_later * DAY)
    assert recipients(smtp) == ["ann@lab.invalid"] * mailed + ["ops@lab.invalid"]


@pytest.mark.parametrize("line, status", [("Ours;2026-03-09", 0), ("2026-03-06 to 2026-03-10", 2)])
def test_a_holiday_may_follow_its_name_but_a_range_is_not_taken_for_its_first_day(site, smtp, line, status):
    (site.place / "holidays").write_text(line)
    site.config.update({"workday-method": "file", "holidays-file": "holidays"})
    result = site.run(f"--{IDLE}", "--email")
    assert (result.returncode, "several dates" in result.stderr, smtp.received) == (status, status == 2, [])


def test_smtp_with_starttls_and_a_login(site, smtp):
    site.config.update({"smtp-user": "hpc", "smtp-password": "old"})
    site.environment["JOBSTATS_SMTP_PASSWORD"] = "s3cret"
    # The password goes neither in the clear nor to a stranger.
    assert (site.column("mail", IDLE, "--email", status=1), "STARTTLS" in site.complaints) == (["failed"], True)
    certificate = make_certificate(site.place)
    with SmtpServer(certificate) as secure:
        site.config["smtp-port"] = secure.port
        assert (site.column("mail", IDLE, "--email", status=1), "certificate" in site.complaints) == (["failed"], True)
        site.config["smtp-ca-file"] = str(certificate[0])
        site.environment["JOBSTATS_SMTP_PASSWORD"] = ""
        assert (site.column("mail", IDLE, "--email", status=1), "535" in site.complaints) == (["failed"], True)
        site.environment["JOBSTATS_SMTP_PASSWORD"] = "s3cret"
        assert (site.column("mail", IDLE, "--email"), recipients(secure)) == (["sent now"], ["ann@lab.invalid"])


@pytest.mark.parametrize("key", ["smtp-password", "ldap-password"])
def test_a_password_that_all_can_read_is_refused(site, smtp, key):
    site.config[key] = "s3cret"
    command = site.command(f"--{IDLE}", "--email")
    (site.place / "config.yaml").chmod(0o644)
    result = run(*command, env=site.environment)
    assert (result.returncode, smtp.received, "s3cret" in result.stderr) == (1, [], False)
    assert f"chmod o-rwx {site.place}/config.yaml" in result.stderr


def test_no_setting_sends_a_login_in_the_clear_to_another_machine(site, smtp):
    elsewhere = "127.1"  # It reaches the test's own server, but is none of the names that stand for this machine.
    site.config.update({"smtp-server": elsewhere, "smtp-security": "none", "smtp-user": "hpc", "smtp-password": "x"})
    assert (site.column("mail", IDLE, "--email", status=1), smtp.received) == (["failed"], [])
    assert "STARTTLS not supported" in site.complaints
    site.config["smtp-server"] = f"hpc:s3cret@{elsewhere}"
    result = site.run(f"--{IDLE}", "--email")
    assert (result.returncode, "takes only a host" in result.stderr, "s3cret" in result.stderr) == (2, True, False)


@pytest.mark.parametrize("urls", ["LDAP://127.1:{0}", "ldap://localhost:{0} ldap://127.1:{0}"])
def test_ldap_asks_for_tls_before_its_login_however_the_url_is_written(site, urls):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        site.config.update({
            "email-method": "ldap", "ldap-server": urls.format(server.getsockname()[1]),
            "ldap-dn": "cn=hpc,o=lab", "ldap-base-dn": "o=lab", "ldap-password": "s3cret",
        })  # fmt: skip
        with subprocess.Popen(site.command(f"--{IDLE}", "--email"), env=site.environment):
            with server.accept()[0] as connection:
                request = connection.recv(1000)
    assert b"1.3.6.1.4.1.1466.20037" in request and b"s3cret" not in request  # The id of StartTLS.


def test_sendmail_takes_the_place_of_smtp(site):
    site.config["sendmail"] = "/bin/false"
    assert site.column("mail", IDLE, "--email", status=1) == ["failed"]
    server = MailServer(site.place)
    try:
        site.config["sendmail"] = str(server.sendmail)
        assert site.column("mail", IDLE, "--email") == ["sent now"]
        assert server.messages(1)[0]["X-RcptTo"] == "ann@lab.invalid"
    finally:
        server.process.terminate()
        server.process.wait()


def test_names_and_addresses_come_from_ldap(site, smtp):
    site.jobs += [job(id, user, gpus=[0]) for id, user in enumerate(["a*", "ben", "cat", "twin"], 2)]
    people = [
        {"uid": "ann", "displayName": "Åsa <b>Berg", "mail": "asa.berg@lab.invalid"},
        {"uid": "ben", "displayName": "Okri, Ben", "mail": "okri@lab.invalid"},
        {"uid": "cat", "displayName": "Cat"},
        *({"uid": "twin", "mail": f"twin{number}@lab.invalid"} for number in (1, 2)),
    ]
    with Ldap(site.place, people) as ldap:
        site.config.update({
            "email-method": "ldap", "greeting-method": "ldap", "ldap-server": f"127.0.0.1:{ldap.port}",
            "ldap-dn": "cn=hpc,o=lab", "ldap-base-dn": "o=lab", "ldap-password": "wrong",
        })  # fmt: skip
        assert set(site.column("mail", IDLE, "--email", status=1)) == {"failed"}
        assert "ldap-ca-file" in site.complaints
        site.config["ldap-ca-file"] = str(ldap.certificate)
        site.rows(IDLE, "--email", status=1)
        assert ("Invalid credentials" in site.complaints, smtp.received) == (True, [])
        site.config["ldap-password"] = "s3cret"
        assert site.column("mail", IDLE, "--email", status=1) == ["failed", "sent now", "sent now", "failed", "failed"]
    assert [(mail["X-RcptTo"], text_of(mail).splitlines()[0]) for mail in smtp.take()] == [
        ("asa.berg@lab.invalid", "Hello Åsa (ann),"), ("okri@lab.invalid", "Hello Ben (ben),"),
    ]  # fmt: skip
    assert "cannot mail a*: LDAP has no address" in site.complaints and "several entries" in site.complaints


def test_greetings_come_from_getent_or_a_command(site, smtp):
    named = next(account for account in pwd.getpwall() if account.pw_gecos[:1].isalpha())
    site.jobs = [job(1, named.pw_name, gpus=[0])]
    for days, method in ((0, "getent"), (1, "custom")):
        site.config.update({"greeting-method": method, "greeting-command": "echo"})
        site.rows(IDLE, "--email", "-d", 0.5, now=NOW + days * DAY)
        site.jobs = [job(2, "ann", gpus=[0], ended=NOW + DAY)]
    first = named.pw_gecos.split(",")[0].split()[0]
    assert [text_of(mail).splitlines()[0] for mail in smtp.take()] == [f"Hello {first} ({named.pw_name}),", "ann"]


def test_a_statement_has_the_months_share_and_goes_once(site, smtp):
    march = NOW - 8 * DAY - DAY // 2
    site.jobs = [job(1, ended=march + 9000, busy=0.5), job(2, "ben", ended=march - DAY), job(3, Account="bio")]
    site.config["account-emails"] = {"Physics": ["pi@lab.invalid", "office@lab.invalid"], "bio": "bio@lab.invalid"}
    for _ in range(2):
        table = site.rows("statements", "--email")
        assert [(row["entry"], row["user"], row["cpu_hours"], row["cpu_eff_pct"]) for row in table] == [
            ("2026-02", "ann", 30, 50), ("2026-02", "ben", 40, 100), ("2026-02", None, 70, 79),
        ]  # fmt: skip
    assert site.column("account", "statements", "--month", "2026-03") == ["bio", "bio", "physics", "physics"]
    (mail,) = smtp.take()
    assert mail["X-RcptTo"] == "pi@lab.invalid, office@lab.invalid"
    assert mail["Subject"] == "Statement of physics for 2026-02"
    assert "ben" in text_of(mail) and "ben" in text_of(mail, "html")


def test_a_statement_of_one_cluster_says_so_and_does_not_stand_in_for_the_whole(site, smtp):
    site.jobs = [job(1, ended=NOW - 20 * DAY), job(2, ended=NOW - 20 * DAY, Cluster="far")]
    site.config["account-emails"] = {"physics": "pi@lab.invalid"}
    for options in (["-M", "far"], ["-M", "far"], []):
        site.rows("statements", "--email", *options)
    assert [mail["Subject"].partition("2026-02")[2] for mail in smtp.take()] == [" (only far)", ""]
    assert (site.rows("statements", "--month", "2025-01"), "another period" in site.complaints) == ([], True)


def test_help_names_the_command():
    assert "Usage: crossjack alerts" in run(CLI, "alerts", "--help").stdout
