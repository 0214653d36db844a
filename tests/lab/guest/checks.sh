# shellcheck shell=bash
# What the guest's stories are told with.
set -euo pipefail
trap 'echo "FAILED at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND"' ERR

# usage: expect STATUS WORDS COMMAND...    WORDS is a glob that some of its output must match.
expect() {
  local wanted=$1 words=$2 output status=0
  shift 2
  output=$("$@" 2>&1) || status=$?
  # shellcheck disable=SC2053
  if ((status != wanted)) || [[ $output != *$words* ]]; then
    echo "FAILED: $*: expected status $wanted and '$words', got $status and: $output"
    exit 1
  fi
  echo "ok $*: $output"
}

# usage: holds JQ_CONDITION COMMAND...    The command gets --json, and may fail.
holds() {
  local condition=$1 output
  shift
  output=$("$@" --json) || true
  if [[ $(jq "$condition" <<<"$output") != true ]]; then
    echo "FAILED: $*: expected $condition, got: $output"
    exit 1
  fi
  echo "ok $*: $condition"
}

as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }

# usage: holding PATH COMMAND...    Another process has PATH open meanwhile.
holding() {
  local held holder
  exec {held}<"$1"
  sleep 600 &
  holder=$!
  exec {held}<&-
  "${@:2}"
  kill "$holder"
  wait "$holder" || true
}

# The drives are numbered as they answer; nvme0 is raw, and nvme1 takes a file system.
drive() { echo "/dev/$(basename "$(dirname "$(grep -l "^$1" /sys/class/nvme/*/serial)")")n1"; }

# usage: device_path MODE    The node of the first device that has that mode.
device_path() { pmgpu device list --json | jq -r "[.devices[] | select(.mode == \"$1\")][0].path"; }

make_ext4() { mkfs.ext4 -q -F -b 4096 -E nodiscard,lazy_itable_init=1,lazy_journal_init=1 "$1"; }

mount_all() {
  mount -t ext4 -o dax,noinit_itable "$(device_path fsdax)" /mnt/pmem
  mount -t ext4 -o noinit_itable "$(drive nvme1)" /mnt/nvme
}

# Vertex v leads to 2v and 2v + 1, so the depths from 1 are known.
tree_edges() { seq 2 4095 | awk '{print int($1 / 2), $1}'; }
tree_depths() { seq 1 4095 | awk '{depth = 0; for (v = $1; v > 1; v = int(v / 2)) ++depth; print $1, depth}'; }

# usage: has_the_tree NS NAME
has_the_tree() {
  [ -e /tmp/wanted ] || tree_depths >/tmp/wanted
  expect 0 reached pmgpu bfs "$1" "$2" --source 1 --output /tmp/depths
  cmp /tmp/wanted /tmp/depths
}

# The sum of 1 to 1000 in two groups.
numbers_csv() { echo n,odd && seq 1 1000 | awk '{print $1 "," $1 % 2}'; }

# usage: has_both NS    The graph `tree` and the table `numbers` give the right answers.
has_both() {
  has_the_tree "$1" tree
  holds '.rows == [[0, 250500], [1, 250000]]' pmgpu query "$1" numbers --select 'sum(n)' --group-by odd --order-by odd
}

store_both() {
  tree_edges | expect 0 '4095 vertices' pmgpu import "$1" tree - --format edgelist
  numbers_csv | expect 0 '1000 rows' pmgpu import "$1" numbers - --format csv
}
