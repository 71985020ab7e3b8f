#!/usr/bin/env bash
# Runs the Windows Python of `make test-windows` under Wine, on the working tree:
#
#     scripts/windows_python.sh -m pytest tests/files
#
# Each run has a Wine of its own, which it ends. Runs in one checkout must not overlap.
set -euo pipefail

top=$(cd "$(dirname "$0")/.." && pwd)
export WINEPREFIX="$top/build/windows/wine" WINEDEBUG=-all LC_ALL=C.UTF-8
# No offer to install Mono or Gecko, and no entries in the desktop's menus.
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
# The code page 1252 is part of the test. Without bytecode, each new process takes seconds.
unset PYTHONUTF8 PYTHONIOENCODING PYTHONDONTWRITEBYTECODE

# Wine's services keep the streams that they start with, and would hold our pipe open.
mkdir -p "$WINEPREFIX"
wineserver --persistent </dev/null &>/dev/null
trap 'wineserver --kill' EXIT
{ wineboot && wine winecfg -v win10; } </dev/null &>/dev/null || {
  echo "Wine does not start. Run wineboot with WINEPREFIX=$WINEPREFIX to see why." >&2
  exit 1
}

# Python can fail to start if a stream is a Linux file, so it gets a pipe.
wine "$top/build/windows/python/python.exe" "$@" </dev/null 2>&1 | cat
