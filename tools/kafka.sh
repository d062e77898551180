#!/usr/bin/env bash
# Runs one Apache Kafka node on loopback, for the tests and for trying tiermix out.
set -euo pipefail

usage() {
  cat <<'EOF'
Usage: tools/kafka.sh start | stop | restart | create TOPIC...

start returns once transactions work. Topics stay until the data folder is deleted.
create makes topics of one partition, unless they exist.

  TIERMIX_KAFKA_PORT  the broker's port (9092); its controller takes the next one
  TIERMIX_KAFKA_DIR   the data folder, with broker.log (~/.cache/tiermix/kafka-PORT)
  TIERMIX_KAFKA_HEAP  the most heap that Java may use (1g)
  TIERMIX_KAFKA_MORE  a file of broker settings, which override the usual ones
EOF
}

tools=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tiermix
port=${TIERMIX_KAFKA_PORT:-9092}
dir=$(realpath -m "${TIERMIX_KAFKA_DIR:-$cache/kafka-$port}")
jars=$cache/kafka-jars-$(cksum <"$tools/kafka/pom.xml" | cut -d' ' -f1)
config=$dir/broker.properties
log=$dir/broker.log
java=(java -cp "$jars/*" "-Dlog4j2.configurationFile=$tools/kafka/log4j2.properties")

die() {
  echo "kafka.sh: $*" >&2
  exit 1
}

# The command line is checked, since a pid may have been reused.
running() {
  [[ -f $dir/pid ]] && grep -qsF "$config" "/proc/$(<"$dir/pid")/cmdline"
}

listening() {
  (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

fetch_jars() {
  if ! command -v java >/dev/null || ! command -v mvn >/dev/null; then
    "$tools/install.sh" kafka
  fi
  [[ -d $jars ]] && return
  echo "Fetching Kafka's jars from Maven Central" >&2
  mkdir -p "$cache"
  local partial
  partial=$(mktemp -d "$jars.XXXXXX")
  mvn -q -B -f "$tools/kafka/pom.xml" -DoutputDirectory="$partial" \
    -DmarkersDirectory="$partial" \
    org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies >&2
  # Another start may have got there first.
  mv -T "$partial" "$jars" 2>/dev/null || rm -r "$partial"
}

configure() {
  mkdir -p "$dir"
  cat "$tools/kafka/broker.properties" - >"$config" <<EOF

log.dirs=$dir/data
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$((port + 1))
advertised.listeners=PLAINTEXT://127.0.0.1:$port
controller.quorum.voters=1@127.0.0.1:$((port + 1))
EOF
  [[ -z ${TIERMIX_KAFKA_MORE:-} ]] || cat "$TIERMIX_KAFKA_MORE" >>"$config"
  [[ -f $dir/data/meta.properties ]] && return
  "${java[@]}" -XX:TieredStopAtLevel=1 kafka.tools.StorageTool format -c "$config" \
    --cluster-id="$(head -c 16 /dev/urandom | basenc --base64url | tr -d =)" >>"$log" 2>&1 ||
    die "could not format $dir/data, which needs Java 17 or later. See $log."
}

launch() {
  for taken in "$port" $((port + 1)); do
    if listening "$taken"; then die "port $taken is in use. Set TIERMIX_KAFKA_PORT."; fi
  done
  configure
  setsid "${java[@]}" "-Xmx${TIERMIX_KAFKA_HEAP:-1g}" -XX:+UseSerialGC kafka.Kafka "$config" \
    </dev/null >>"$log" 2>&1 &
  echo $! >"$dir/pid"
  local deadline=$((SECONDS + 120))
  until listening "$port"; do
    sleep 0.2
    running || die "the broker ended as it started. See $log."
    ((SECONDS < deadline)) || die "the broker has not opened its port in 120 s. See $log."
  done
}

start() {
  fetch_jars
  running || launch
  "${java[@]}" -XX:TieredStopAtLevel=1 "$tools/kafka/AwaitTransactions.java" "127.0.0.1:$port" \
    >"$dir/await.log" 2>&1 || die "transactions do not work. See $log and $dir/await.log."
  echo "Kafka is at 127.0.0.1:$port, with its data in $dir" >&2
}

stop() {
  running || return 0
  local pid deadline=$((SECONDS + 30))
  pid=$(<"$dir/pid")
  kill "$pid" 2>/dev/null || true # It may just have ended.
  while running; do
    ((SECONDS < deadline)) || kill -KILL "$pid"
    sleep 0.1
  done
  rm "$dir/pid"
}

create() {
  (($# > 0)) || die "name the topics to create."
  listening "$port" || die "there is no broker on port $port. Start it first."
  local said
  fetch_jars
  said=$("${java[@]}" -XX:TieredStopAtLevel=1 "$tools/kafka/CreateTopics.java" \
    "127.0.0.1:$port" "$@" 2>&1) || die "could not create $*: $(grep -m1 Exception <<<"$said")"
}

case ${1:-} in
  start) start ;;
  stop) stop ;;
  restart)
    stop
    start
    ;;
  create) create "${@:2}" ;;
  -h | --help) usage ;;
  *)
    usage >&2
    exit 2
    ;;
esac
