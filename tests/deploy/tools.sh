#!/usr/bin/env bash
# Installs the programs that the deployment tests drive, and changes nothing outside one folder
# but apt's lists:
#
#   tests/deploy/tools.sh FOLDER && PATH=FOLDER/bin:$PATH
#
# Needs Debian, micromamba and Python. Docker, containerd and runc are the machine's own.
set -euo pipefail

tools=$(realpath -m "${1:?usage: tools.sh FOLDER}")
if cmp -s "$0" "$tools/installed-by"; then exit; fi
mkdir -p "$tools/bin" "$tools/debian"
cd "$tools"

from_conda_forge() {
  timeout 900 micromamba create --quiet --yes --prefix "$tools/conda" --channel conda-forge \
    kubernetes-server=1.34 kubernetes-client=1.34 kubernetes-helm=4.2 etcd=3.4 coredns=1.8 \
    grpcurl=1.9 buf=1.66 docker-compose=5.5
  ln -sf "$tools"/conda/bin/* bin/
}

apt_get() {
  if ! timeout 600 apt-get -qq -o APT::Sandbox::User=root "$@"; then
    timeout 300 apt-get -qq update
    timeout 600 apt-get -qq -o APT::Sandbox::User=root "$@"
  fi
}

# Unpacked and not installed, so that no service starts.
from_debian() {
  local package
  cd debian
  apt_get download busybox-static containernetworking-plugins nginx prometheus
  for package in *.deb; do dpkg-deb --extract "$package" .; done
  cp bin/busybox usr/bin/{prometheus,promtool} usr/lib/cni/{host-local,loopback,ptp} usr/sbin/nginx ../bin/

  # With the libraries that this machine lacks. slurm.sh lays the folder over /usr.
  mkdir -p slurm/partial ../slurm/usr
  apt_get -o Dir::Cache::Archives="$PWD/slurm" install --download-only --reinstall \
    --no-install-recommends munge slurm-client slurmctld slurmd
  for package in slurm/*.deb; do dpkg-deb --extract "$package" ../slurm; done
  cd ..
  rm -r debian
}

from_pypi() {
  python3 -m venv python
  timeout 600 python/bin/pip install --quiet --disable-pip-version-check --no-compile 'grpcio-tools==1.*'
}

from_conda_forge &
conda=$!
from_debian &
debian=$!
from_pypi
wait "$debian"
wait "$conda"
cd "$OLDPWD"
cp "$0" "$tools/installed-by"
