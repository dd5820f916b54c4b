#!/bin/sh
# Runs a test program under Oclgrind, which reports bad accesses and races but still exits with 0.
# Usage: oclgrind.sh OCLGRIND PROGRAM [ARGUMENT...]
set -eu
oclgrind=$1
shift
log=$(mktemp)
trap 'rm -f "$log"' EXIT
# Its interpreter lacks some intrinsics that the optimizer makes.
"$oclgrind" --build-options -cl-opt-disable --data-races --uniform-writes --max-errors 10 --log "$log" "$@"
if [ -s "$log" ]; then
  cat "$log" >&2
  exit 1
fi
