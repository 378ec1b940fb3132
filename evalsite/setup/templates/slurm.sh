#!/bin/bash
# Runs this board on Slurm: a job array of shards, then a job that merges them into results.db.
#
#   ./slurm.sh submit N [OPTION]...   N shards of `evalsite run OPTION...`
#   ./slurm.sh resubmit FOLDER        the shards that did not finish; each goes on where it stopped
#
# Keep it beside evalsite.toml, on a disk that the nodes share, and run it yourself, not by sbatch.
# Jobs inherit your environment. Limits on cost and rate hold for each shard, not for their sum.
set -euo pipefail

# Options for sbatch: edit these.
all_jobs=()                    # such as --account=lab --partition=gpu
shard_jobs=(--time=12:00:00)   # such as --gpus=1 --cpus-per-task=8 --mem=64G
merge_job=(--time=1:00:00)
most_at_once=                  # shards; empty for no limit

fail() {
  printf 'Error: %s\n' "$1" >&2
  exit 2
}

submit() {
  [[ ${1-} =~ ^[1-9][0-9]*$ ]] || fail "give the number of shards, as in: $0 submit 4"
  count=$1
  shift
  folder=shards/$(date +%Y%m%d-%H%M%S)-$$
  evalsite split "$count" "$folder" "$@"
  [ -e "$folder/0.db" ] || exit 0 # it was only asked for --help
  printf '%s\0' "$count" "$@" >"$folder/arguments"
  queue
}

# Sets folder, count and arguments.
recall() {
  folder=shards/$(basename -- "$1")
  [ -f "$folder/arguments" ] || fail "$1 is no folder that submit made. They are in $PWD/shards."
  arguments=()
  {
    IFS= read -r -d '' count
    while IFS= read -r -d '' argument; do arguments+=("$argument"); done
  } <"$folder/arguments"
}

job_name() { echo "evalsite-${folder#shards/}"; }

# Sets waiting to the shards that Slurm still has, and stopped to the others that did not finish.
take_stock() {
  local index queued
  queued=$(squeue --all --noheader --array --user="$(id -u)" --name="$(job_name)" --format=%K)
  waiting='' stopped=''
  for ((index = 0; index < count; index++)); do
    if grep -qx "$index" <<<"$queued"; then
      waiting+=${waiting:+,}$index
    elif [ ! -e "$folder/$index.done" ]; then
      stopped+=${stopped:+,}$index
    fi
  done
}

queue() {
  local array merging after=singleton
  local logs=${PWD//%/%%}/$folder # Slurm reads a log's whole path as a pattern
  local common=(--parsable --job-name="$(job_name)" --chdir="$PWD" --open-mode=append)
  common+=(${all_jobs[@]+"${all_jobs[@]}"})
  take_stock # two processes on different nodes must never share a database
  if [ -n "$stopped" ]; then
    array=$(sbatch "${common[@]}" --array="$stopped${most_at_once:+%$most_at_once}" --requeue \
      --output="$logs/%a.log" ${shard_jobs[@]+"${shard_jobs[@]}"} \
      "./$script" shard "$folder" "$script") ||
      fail "Slurm refused the shards. Mend the options in $script, then: $(again)"
    after+=,afterany:${array%%;*}
    echo "Job ${array%%;*} runs the shards $stopped."
  fi
  merging=$(sbatch "${common[@]}" --dependency="$after" --output="$logs/merge.log" \
    ${merge_job[@]+"${merge_job[@]}"} "./$script" merge "$folder" "$script") ||
    fail "Slurm refused the merge. Mend the options in $script, then: $(again)"
  echo "Job ${merging%%;*} merges them, and reports in $PWD/$folder/merge.log"
}

again() { printf '%q resubmit %s' "$PWD/$script" "$folder"; }

shard() {
  local index=$SLURM_ARRAY_TASK_ID
  rm -f "$folder/$index.done"
  trap : TERM # outlive Slurm's signal, so that evalsite can store what it has
  evalsite run --shard "$index/$count" --db "$folder/$index.db" ${arguments[@]+"${arguments[@]}"}
  touch "$folder/$index.done"
}

merge() {
  local status=0
  echo "--- Job ${SLURM_JOB_ID-}, $(date)"
  evalsite merge --check "$folder"/[0-9]*.db || status=$?
  take_stock
  [ -z "$waiting" ] || echo "Still in the queue: shards $waiting. A later job merges them."
  if [ -n "$stopped" ]; then
    echo "Did not finish: shards $stopped. Their logs are in $PWD/$folder. To go on with them:"
    echo "  $(again)"
    exit 1
  elif [ "$status" = 1 ] && [ -z "$waiting" ]; then
    echo "Every shard finished, but they do not add up. To run shard I again, remove"
    echo "$PWD/$folder/I.done, then: $(again)"
  elif [ "$status" = 0 ] && [ -z "$waiting" ]; then
    echo "All $count shards are merged. $PWD/$folder can be removed."
  elif [ "$status" -gt 1 ]; then
    echo "Nothing was merged. Once that is mended: $(again)"
  fi
  exit "$status"
}

action=${1-}
shift || true
case $action in
submit | resubmit)
  command -v sbatch >/dev/null || fail "sbatch is not on the PATH. Run this on a login node."
  command -v evalsite >/dev/null || fail "evalsite is not on the PATH. Activate its environment."
  cd -- "$(dirname -- "$0")"
  [[ $PWD != *\\* ]] || fail "Slurm cannot write logs under a path with a backslash. Rename $PWD."
  script=$(basename -- "$0")
  if [ "$action" = submit ]; then
    submit "$@"
  else
    [ $# = 1 ] || fail "name one folder, as in: $0 resubmit shards/FOLDER"
    recall "$1"
    queue
  fi
  ;;
shard | merge) # what the jobs run
  recall "$1"
  script=$2
  "$action"
  ;;
*) fail "use \`$0 submit N [OPTION]...\` or \`$0 resubmit FOLDER\`." ;;
esac
