"""Credentials from this host's daemons, for a user who has no token."""

import os
import re
import subprocess
from pathlib import Path
from typing import Optional


def munge_socket() -> Optional[str]:
    """The one that AuthInfo names in slurm.conf. Included files are left to `crossjack credential`."""
    for path in (os.environ.get("SLURM_CONF") or "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"):
        try:
            text = Path(path).read_text(encoding="utf-8", errors="replace")
        except OSError:
            continue
        options = ["", *re.findall(r'(?im)^[ \t]*AuthInfo[ \t]*=[ \t]*"?([^\s"#]+)', text)][-1]
        # In its old form, AuthInfo is only the path.
        found = re.search(r"(?:^|,)socket=([^,]+)|^(/[^=]*)$", options)
        return found[1] or found[2] if found else None
    return None


class Source:
    """One program that prints a credential."""

    def __init__(self, *command: str) -> None:
        self._command = command

    def authorization(self, target: str) -> str:
        """The header's value. Raises an OSError that names the cause."""
        is_munge = self._command[0] == "munge"
        command = self._command if is_munge else (*self._command, target)
        made = subprocess.run(command, input=f"crossjack {target}", capture_output=True, text=True, check=False)
        if made.returncode != 0:
            raise OSError(made.stderr.strip() or f"{command[0]} failed")
        return ("MUNGE " if is_munge else "") + made.stdout.strip()


def sources(server_user: Optional[str]) -> list[Source]:
    """In the order to try them. The last is for a host whose munged has another key than the server's."""
    munge = ["munge", *([f"--socket={socket}"] if (socket := munge_socket()) else [])]
    command = ["crossjack", "credential"]
    if server_user:
        munge.append(f"--restrict-uid={server_user}")
        command.append(f"--server-user={server_user}")
    return [Source(*munge), Source(*command), Source(*command, "--without-munge")]
