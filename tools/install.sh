#!/usr/bin/env bash
# Installs what is missing, on Debian 12.
# Usage: tools/install.sh GROUP...    (build, kafka, test, lint, bench, fuzz, package, check-install)
set -euo pipefail

declare -A debian=(
  [build]="ccache cmake g++ mold ninja-build pkg-config protobuf-compiler tzdata
    libabsl-dev libcli11-dev libfmt-dev libgmock-dev libgtest-dev libjemalloc-dev libprotobuf-dev
    librdkafka-dev librocksdb-dev libsimdjson-dev libspdlog-dev libtbb-dev libtomlplusplus-dev
    liblz4-dev libmicrohttpd-dev libxxhash-dev libzstd-dev zlib1g-dev
    libbz2-dev libcpp-httplib-dev liblzma-dev libprotoc-dev libsnappy-dev libssl-dev"
  [kafka]="ca-certificates default-jdk-headless maven"
  [package]="dpkg-dev file"
  [check-install]="debootstrap git kcat"
  [test]="ca-certificates curl jq kcat openssl systemd python3-venv chromium"
  [lint]="ca-certificates python3-venv clang-format-19 clang-tidy-22 git shellcheck"
  [bench]="ca-certificates python3-venv kcat time wrk"
  [fuzz]="clang-22 libclang-rt-22-dev llvm-22"
)
# The linters are pinned, so that a release of theirs cannot fail an unchanged tree. DuckDB is not:
# the benchmarks meet its newest.
declare -A pypi=(
  [test]="pytest~=9.2 confluent-kafka[avro,protobuf]~=2.16 duckdb playwright
    fastavro[snappy,zstandard]"
  [lint]="ruff==0.17.8 mypy==2.5.0 confluent-kafka~=2.16 duckdb fastavro"
  [bench]="confluent-kafka~=2.16 duckdb fastavro"
)
venv=${XDG_CACHE_HOME:-$HOME/.cache}/tiermix/venv

die() {
  echo "install.sh: $*" >&2
  exit 2
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_debian() {
  local missing=() installed package
  command -v apt-get >/dev/null || die "this needs Debian. Elsewhere, install the likes of: $*"
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
  for package in "$@"; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

install_pypi() {
  local missing=() package
  for package in "$@"; do
    grep -qsxF "$package" "$venv/installed.txt" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]} in $venv"
  [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "${missing[@]}"
  printf '%s\n' "${missing[@]}" >>"$venv/installed.txt"
}

# Installing Debian's prometheus would start a server, so only this one program is unpacked.
install_promtool() {
  [[ ! -x $venv/bin/promtool ]] || return 0
  local folder
  echo "Unpacking promtool in $venv"
  folder=$(mktemp -d)
  [[ -n $(apt-cache madison prometheus) ]] || as_root apt-get update -qq
  (cd "$folder" && apt-get download -qq prometheus)
  dpkg-deb --fsys-tarfile "$folder"/*.deb | tar -xC "$folder" ./usr/bin/promtool
  mv "$folder/usr/bin/promtool" "$venv/bin"
  rm -r "$folder"
}

(($# > 0)) || die "name one or more of: ${!debian[*]}"
from_debian=()
from_pypi=()
for group in "$@"; do
  [[ -v debian[$group] ]] || die "there is no group $group. Name one of: ${!debian[*]}"
  # shellcheck disable=SC2206 # Splitting into words is the point.
  from_debian+=(${debian[$group]}) from_pypi+=(${pypi[$group]:-})
done
install_debian "${from_debian[@]}" >&2
install_pypi "${from_pypi[@]}" >&2
[[ " $* " != *" test "* ]] || install_promtool >&2
