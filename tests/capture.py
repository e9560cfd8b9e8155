"""What crosses the Slurm lab's network to and from the server's port."""

import shutil
import subprocess
from contextlib import contextmanager

from support import need


@contextmanager
def captured(lab):
    """Yields a file that has every packet once the block has ended."""
    need(shutil.which("tcpdump"), "tcpdump")
    file, pid = lab.place / "packets", lab.place / "tcpdump.pid"
    script = f"echo $$ >{pid}; exec tcpdump -Z root --immediate-mode -B 32768 -i any -w - tcp port 7470 >{file}"
    with subprocess.Popen(lab.command("sh", "-c", script), stderr=subprocess.PIPE, text=True) as tcpdump:
        assert any("listening on" in line for line in tcpdump.stderr)
        try:
            yield file
        finally:
            lab.run("sh", "-c", f"kill $(cat {pid})")
            summary = tcpdump.stderr.read()
    assert "\n0 packets dropped by kernel" in summary
