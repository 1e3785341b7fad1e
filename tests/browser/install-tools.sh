#!/usr/bin/env bash
# Installs Debian's Chromium, unless a browser is already on the PATH or named by CHROMIUM.
set -euo pipefail

if command -v "${CHROMIUM:-chromium}" >/dev/null; then
  exit 0
fi
if ! command -v apt-get >/dev/null; then
  echo "Install Chromium, or set CHROMIUM to the path of Chrome." >&2
  exit 1
fi
apt=(apt-get --quiet --option DPkg::Lock::Timeout=300)
if [[ $EUID -ne 0 ]]; then
  apt=(sudo "${apt[@]}")
fi
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends chromium fonts-dejavu-core
