#!/usr/bin/env bash
# Installs, builds, and runs all the tests against a broker of their own.
# Usage: tools/test.sh [CTEST OPTION]...    (such as -R config)
# TIERMIX_SANITIZE is as for tools/build.sh.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The broker takes two ports in a row. These lie below the range for outgoing connections.
free_port() {
  local port
  while true; do
    port=$((20000 + RANDOM % 10000))
    grep -qsE "$(printf ':(%04X|%04X) ' $port $((port + 1)))" /proc/net/tcp /proc/net/tcp6 || break
  done
  echo $port
}

tools/install.sh build kafka package test
tools/build.sh

TIERMIX_KAFKA_PORT=$(free_port)
TIERMIX_KAFKA_DIR=$(mktemp -d -t tiermix-kafka.XXXXXX)
export TIERMIX_KAFKA_PORT TIERMIX_KAFKA_DIR TIERMIX_TEST_BROKERS=127.0.0.1:$TIERMIX_KAFKA_PORT
trap 'tools/kafka.sh stop && rm -rf "$TIERMIX_KAFKA_DIR"' EXIT
if ! tools/kafka.sh start; then
  tail -n 30 "$TIERMIX_KAFKA_DIR"/*.log >&2
  exit 1
fi

sanitizers=${TIERMIX_SANITIZE:-}
if [[ $sanitizers == thread ]]; then
  # It cannot see into Debian's libraries. On one core oneTBB starts no thread, and the rest remain.
  export TSAN_OPTIONS=ignore_noninstrumented_modules=1
  taskset --cpu-list --pid 0 $$
fi
ctest --test-dir "build${sanitizers:+-${sanitizers%%,*}}" --output-on-failure --no-tests=error --timeout 1800 "$@"
