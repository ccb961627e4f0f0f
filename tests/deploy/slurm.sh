#!/usr/bin/env bash
# Runs a command beside a Slurm cluster that exists only for as long as it does:
#
#   tests/deploy/slurm.sh COMMAND [ARGUMENT...]
#
# The nodes `one` and `two` claim 8 and 3 CPUs. They and the command share new network, mount and
# process namespaces, with only loopback, and the kernel ends them all with the command.
# Needs root, and in TEST_TOOLS the folder that `tools.sh FOLDER slurm` fills.
set -euo pipefail

if [[ ${1:?usage: slurm.sh COMMAND [ARGUMENT...]} != --inside ]]; then
  exec unshare --net --mount --uts --ipc --pid --mount-proc --kill-child "$0" --inside "$@"
fi
shift
if (($$ != 1)); then
  echo "slurm.sh: --inside is for the script's own use, in its own namespaces" >&2
  exit 2
fi

readonly state=/run/slurm
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p "$state" /run/munge /run/links/sbin
# Slurm has its paths compiled in, and Debian makes this link only when it installs the package.
ln -s slurmstepd-wlm /run/links/sbin/slurmstepd
mount -t overlay -o "lowerdir=/run/links:$TEST_TOOLS/slurm/usr:/usr" overlay /usr
hostname localhost
ip link set lo up
# Slurm resolves names with AI_ADDRCONFIG, which does not count 127.0.0.1 as an address.
ip address add 127.0.0.2/8 dev lo

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
# A requeued job waits until its credential has expired.
AuthInfo=cred_expire=5
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=one NodeHostname=localhost Port=6818 CPUs=8
NodeName=two NodeHostname=localhost Port=6819 CPUs=3
PartitionName=all Nodes=ALL Default=YES
END

mungekey --create --keyfile "$state/munge.key"
munged --key-file "$state/munge.key" --log-file "$state/munge.txt" --seed-file "$state/munge.seed"
slurmctld-wlm -D >"$state/controller.log" 2>&1 &
for node in one two; do slurmd-wlm -D -N "$node" >"$state/$node.log" 2>&1 & done

status=0
"$@" || status=$?
if ((status != 0)); then tail -n 15 "$state"/*.log >&2; fi
exit "$status"
