#!/usr/bin/env bash
# Installs what the build needs, and builds into build/.
# Usage: tools/build.sh [TARGET]...    (everything by default)
# With TIERMIX_SANITIZE=address,undefined or =thread, it builds into build-address/ or build-thread/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

sanitizers=${TIERMIX_SANITIZE:-}
folder=build${sanitizers:+-${sanitizers%%,*}}

tools/install.sh build
exec 9<. && flock 9 # One build at a time.
CMAKE_GENERATOR=Ninja cmake -S . -B "$folder" -DTIERMIX_SANITIZE="$sanitizers" --log-level=WARNING
cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}"
