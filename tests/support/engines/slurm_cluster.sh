#!/bin/bash
# Runs its arguments as a command on a Slurm cluster of one node, and removes the cluster afterwards.
# It needs root, and the Debian packages iproute2, munge, slurm-client, slurmctld and slurmd.
# The command sees only the cluster's own loopback, so it must start any server that its jobs call.
set -euo pipefail

# As process 1 of new namespaces, this script takes every daemon and job with it when it ends.
if (($$ != 1)); then
  exec unshare --fork --kill-child --pid --mount-proc --net --uts bash "$0" "$@"
fi

# Runs a check until it passes, for about a minute. If it never does, prints the daemons' logs.
wait_until() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    if ((SECONDS > deadline)); then
      echo "Slurm did not start: $* kept failing." >&2
      tail --verbose "$cluster"/*.log >&2
      exit 1
    fi
    sleep 0.2
  done
}

start() { "$@" &>"$cluster/$1.log" & }

node_is_idle() { [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; }

cluster=$(mktemp --directory)
trap 'rm -rf "$cluster"' EXIT
chmod go+rx "$cluster" # munged wants everyone to be able to reach its socket

hostname localhost
# Slurm resolves no IPv4 name on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
ip link set dev lo up

mungekey --create --keyfile="$cluster/munge.key"
start munged --foreground --force --socket="$cluster/munge.socket" --key-file="$cluster/munge.key" \
  --seed-file="$cluster/munge.seed" --pid-file="$cluster/munged.pid"
wait_until test -S "$cluster/munge.socket"

mkdir "$cluster"/slurm{ctld,d}
export SLURM_CONF=$cluster/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=evalsite
SlurmUser=root
AuthInfo=socket=$cluster/munge.socket

SlurmctldHost=localhost(127.0.0.1)
SlurmctldPidFile=$cluster/slurmctld.pid
StateSaveLocation=$cluster/slurmctld

NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=tests Nodes=ALL Default=YES
SlurmdPidFile=$cluster/slurmd.pid
SlurmdSpoolDir=$cluster/slurmd

# Jobs share the node by cores.
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
# These need neither cgroups nor MPI, which a container may lack.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
END
start slurmctld -D
start slurmd -D
wait_until node_is_idle

"$@"
