"""systemctl where no systemd runs. It starts a unit's ExecStart with its user, capabilities and writable places.

A timer that is started runs its service once, to its end."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

# As systemd does for ProtectSystem=strict. Each argument before the -- stays writable.
READ_ONLY = """
while [ "$1" != -- ]; do mount --bind "$1" "$1"; shift; done
for place in / /usr /etc /run /var/lib /var/log /var/cache; do mount -o remount,bind,ro "$place"; done
shift
exec "$@"
"""


def start(name, is_timer):
    lines = Path(f"/usr/lib/systemd/system/{name}.service").read_text().splitlines()
    unit = dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))
    user = unit.get("User", "root")
    group = unit.get("Group", user)
    writable = unit["ReadWritePaths"].split()
    for key, parent in (("StateDirectory", "/var/lib"), ("RuntimeDirectory", "/run")):
        if key in unit:
            writable.append(Path(parent, unit[key]))
            writable[-1].mkdir(parents=True, exist_ok=True)
            shutil.chown(writable[-1], user, group)
            writable[-1].chmod(int(unit.get(key + "Mode", "755"), 8))
    capabilities = ["-all", *(word.lower().replace("cap_", "+") for word in unit["CapabilityBoundingSet"].split())]
    command = ["unshare", "--mount", "sh", "-ec", READ_ONLY, "-", *writable, "--"]
    command += ["setpriv", f"--reuid={user}", f"--regid={group}", "--init-groups", "--no-new-privs"]
    command += ["--inh-caps=-all", "--bounding-set=" + ",".join(capabilities), *unit["ExecStart"].split()]
    with open(f"/var/log/{name}.log", "a") as log:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/", start_new_session=True,
            env={"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"}, umask=int(unit.get("UMask", "22"), 8),
        )  # fmt: skip
    if is_timer:
        process.wait()
    else:
        Path(f"/var/log/{name}.pid").write_text(str(process.pid))


def stop(name, is_timer):
    file = Path(f"/var/log/{name}.pid")
    if not file.exists():
        return
    pid = int(file.read_text())
    file.unlink()
    os.kill(pid, signal.SIGTERM)
    while os.path.exists(f"/proc/{pid}/exe"):
        time.sleep(0.05)


if __name__ == "__main__":
    with open("/var/log/systemctl.log", "a") as calls:
        print(*sys.argv[1:], file=calls)
    actions = {"daemon-reload": [], "enable --now": [start], "disable --now": [stop], "restart": [stop, start]}
    units = [word for word in sys.argv[1:] if word.startswith("crossjack")]
    for action in actions[" ".join(word for word in sys.argv[1:] if word not in units)]:
        for unit in units:
            action(Path(unit).stem, unit.endswith(".timer"))
