#!/usr/bin/env bash
# Installs the programs that the deployment tests drive, and changes nothing outside one folder
# but apt's lists:
#
#   tests/deploy/tools.sh FOLDER [slurm] && PATH=FOLDER/bin:$PATH
#
# With `slurm` it installs Slurm too, which only a release's checks use.
# Needs Debian, micromamba and Python. Docker, containerd and runc are the machine's own.
set -euo pipefail

tools=$(realpath -m "${1:?usage: tools.sh FOLDER [slurm]}")
script=$(realpath "$0")
mkdir -p "$tools/bin"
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
  mkdir -p debian
  cd debian
  apt_get download busybox-static containernetworking-plugins nginx prometheus
  for package in *.deb; do dpkg-deb --extract "$package" .; done
  cp bin/busybox usr/bin/{prometheus,promtool} usr/lib/cni/{host-local,loopback,ptp} usr/sbin/nginx ../bin/
  cd ..
  rm -r debian
}

# With the libraries that this machine lacks. slurm.sh lays the folder over /usr.
slurm_from_debian() {
  local package
  mkdir -p slurm-packages/partial slurm/usr
  apt_get -o Dir::Cache::Archives="$PWD/slurm-packages" install --download-only --reinstall \
    --no-install-recommends munge slurm-client slurmctld slurmd
  for package in slurm-packages/*.deb; do dpkg-deb --extract "$package" slurm; done
  rm -r slurm-packages
}

from_pypi() {
  python3 -m venv python
  timeout 600 python/bin/pip install --quiet --disable-pip-version-check --no-compile 'grpcio-tools==1.*'
}

if ! cmp -s "$script" installed-by; then
  from_conda_forge &
  conda=$!
  from_debian &
  debian=$!
  from_pypi
  wait "$debian"
  wait "$conda"
  cp "$script" installed-by
fi
if [[ ${2-} == slurm ]] && ! cmp -s "$script" slurm-installed-by; then
  slurm_from_debian
  cp "$script" slurm-installed-by
fi
