#!/usr/bin/env bash
# Installs what the deployment tests run, unless it is there already. Needs micromamba, and root for apt.
set -euo pipefail

prefix="$(cd "$(dirname "$0")/../.." && pwd)/.tools/conda"
conda_packages=(kubernetes-helm=4 kubernetes-server=1.34 kubernetes-client=1.34 etcd valkey-server grpcurl prometheus)
stamp="$prefix/.packages"

if [[ "$(cat "$stamp" 2>/dev/null)" != "${conda_packages[*]}" ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is missing. It installs ${conda_packages[*]} from conda-forge." >&2
    exit 1
  fi
  if [[ -d "$prefix/conda-meta" ]]; then action=install; else action=create; fi
  micromamba "$action" --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${conda_packages[@]}"
  echo "${conda_packages[*]}" >"$stamp"
fi

missing=()
for program_and_package in buildah:buildah debootstrap:debootstrap ip:iproute2 openssl:openssl; do
  command -v "${program_and_package%:*}" >/dev/null || missing+=("${program_and_package#*:}")
done
if ((${#missing[@]})); then
  # Unlike `install`, `update` has no option to wait for another apt's lock.
  for attempt in {1..30}; do
    apt-get update -qq && break
    ((attempt < 30)) || exit 1
    sleep 10
  done
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
    -o DPkg::Lock::Timeout=600 "${missing[@]}"
fi
