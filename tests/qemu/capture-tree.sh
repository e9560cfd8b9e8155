#!/bin/bash
# capture-tree.sh FILE.tar.gz: as root on a node with cgroup v2, saves what the agent reads of Slurm's running jobs.
set -euo pipefail
archive=$(realpath "${1:?FILE.tar.gz}") copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cd /
scopes=(sys/fs/cgroup/system.slice/*slurmstepd.scope)
{
  printf '%s\n' sys/fs/cgroup/cgroup.controllers proc/{meminfo,mounts,stat,uptime}
  find "${scopes[@]}" -type f -perm -u+r
  find "${scopes[@]}" -name cgroup.procs -exec cat {} + | while read -r pid; do
    printf '%s\n' "proc/$pid"/{cgroup,cmdline,comm,io,stat,status,task/*/stat}
  done
} | xargs cp --parents --no-preserve=mode -t "$copy" || echo "some files had gone, or could not be read" >&2
tar -czf "$archive" -C "$copy" sys proc
