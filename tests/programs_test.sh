#!/usr/bin/env bash
# Runs the built programs and examples as separate processes.
# usage: programs_test.sh BIN_DIR cpu|gpu
# shellcheck disable=SC2016 # names and inner scripts are meant as they stand
set -euo pipefail
PATH=$1:$PATH
on=$2
disk=$(mktemp -d -p "${TMPDIR:-/var/tmp}")
memory=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$disk" "$memory"' EXIT

expect() {
  local pattern=$1 output
  shift
  output=$("$@")
  # shellcheck disable=SC2053 # the pattern is a glob
  [[ $output == $pattern ]] || { echo "$*: expected $pattern, got $output" >&2; exit 1; }
}

if [ "$on" = gpu ] && ! pmgpu generate "$disk/probe.pm" g urand --scale 4 --on gpu; then
  [ "${PMGPU_REQUIRE_GPU:-}" = 1 ] && exit 1
  exit 77
fi

for folder in "$disk" "$memory"; do
  ns=$folder/data.pm
  expect $'10 0\n20 1\n30 1\n40 2' example_graph_search "$ns"
  printf '1 2\n2 3\n' | gzip | expect '*3 vertices, 2 arcs, directed*' pmgpu import "$ns" piped -
  expect $'1 9223372036854775807\n2 0\n3 1' pmgpu bfs "$ns" piped --source 2 --on "$on" --output -
  expect $'north 13.50\nsouth 3.99' example_table_query "$ns"
  printf 'shop;price\nwest;0,5\n' | gzip | expect '*4 rows*' pmgpu import "$ns" sales - --as table --append
  expect '*"rows":\[\[17.99\]\]*' pmgpu query "$ns" sales --select 'sum(price)' --on "$on" --json
  if [ "$on" = gpu ]; then
    expect $'2\n1\n0\n0\n0\n0\n1\n0' example_column_histogram "$ns" sales price 16
    path=page-cache
    [ "$(stat -f -c %T "$folder")" = tmpfs ] && path=mapped
    expect 'stored 1000000 squares by path *' example_kernel_fill "$ns"
    expect "sum 333332833333500000 by path $path*" example_thrust_sum "$ns"
    expect 'sum 49999995000000 by path *' example_stream_sum "$ns" 10000000
    printf '1 2\n2 3\n3 1\n3 4\n4 5\n' | pmgpu import "$ns" kite - --undirected
    expect 'the 2-core has 3 vertices' example_k_core "$ns" kite 2
    expect 'got 1 back; 33554432 bytes are parked' example_offload "$ns"
    expect $'found 0, created 1000\n11 names *' example_named_objects "$ns" 1000
    expect $'found 1000, created 99000\n1111 names *' example_named_objects "$ns" 100000
    expect 'sent 1 messages' example_log_exchange "$ns" send 1
    expect 'received 5001 messages, which add up to 12502501' \
      example_log_exchange "$ns" receive 5001 &
    expect 'sent 5000 messages' example_log_exchange "$ns" send 5000
    wait $!
    expect '20480 updates; the balances add up to 0' example_bank_batch "$ns" 10
    expect 'the last rows average 5.5; 4608 rows came from the cache' \
      example_embeddings "$ns" 100000 10
    answer=$(example_solver "$folder/unbroken.pm" 400)
    example_solver "$ns" 400 175 && exit 1
    expect "resumed after step 1[05]0; ${answer#*; }" example_solver "$ns" 400
  fi
  expect '*is ok' pmgpu check "$ns"
done

# bash finds a name through the script, and quotes it.
pmgpu mv "$ns" piped 'a $(name)' >/dev/null
expect 'a\\ \\$\\(name\\)' bash -c 'source <(pmgpu completion bash)
  COMP_LINE="pmgpu rm $0 a" COMP_POINT=9999; _pmgpu pmgpu a; echo "${COMPREPLY[@]}"' "$ns"

profiler=$(realpath "$1")/libnvtx_printer.so
if [ -e "$profiler" ]; then
  NVTX_INJECTION64_PATH=$profiler expect '*<stage blocks>*<bfs>*' \
    pmgpu bfs "$disk/data.pm" piped --source 1 --on "$on" --path staged
fi

if [ "$on" = gpu ]; then
  expect '*"skipped":\[\]}' pmgpu-bench transfer map stream gather persist batch checkpoint bfs \
    components pagerank sssp query nvme.read nvme.write --quick --json --pmem "$memory" --disk "$disk"
else
  CUDA_VISIBLE_DEVICES='' expect '*"results":\[\],"skipped":\[{"name":"map.read"*' \
    pmgpu-bench map --json --pmem "$memory" --disk "$disk"
  CUDA_VISIBLE_DEVICES='' expect '*"name":"bfs.kron.cpu"*"name":"query.q6.cpu"*' \
    pmgpu-bench bfs.kron query.q6 --quick --json --pmem "$memory" --disk "$disk"

  # Neither a closed pipe nor a signal leaves a row's data in the user's namespace.
  before=$(pmgpu ls "$ns")
  bench=(pmgpu-bench query --quick --on cpu --pmem "$ns" --disk "$disk")
  "${bench[@]}" | sed -n '/skipped/q' && exit 1
  mkfifo "$disk/lines"
  "${bench[@]}" >"$disk/lines" &
  { sed -n '/^query.q6.cpu/q' && kill $! && cat >/dev/null; } <"$disk/lines"
  wait $! && exit 1
  [ "$(pmgpu ls "$ns")" = "$before" ]
fi
