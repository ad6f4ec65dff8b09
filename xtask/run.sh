#!/usr/bin/env bash
# Runs what `cargo xtask bundle` packed. It needs a GPU, and no cargo.
set -u
# Makes the tests refuse the simulated driver.
export KERNELBIND_REQUIRE_GPU=1
bundle=$(dirname "$(readlink -f "$0")")
here=$bundle/programs
tar --extract --file "$bundle/programs.tar.gz" --directory "$bundle" || exit

python=${PYTHON:-python3}
failed=()

# Lets programs load the cuBLAS, cuRAND and NCCL that pip installs with PyTorch or CuPy.
find_nvidia_libraries() {
    local packages folder
    while read -r packages; do
        for folder in "$packages"/nvidia/*/lib; do
            [[ -d $folder ]] || continue
            export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder
            # cudarc does not look for NCCL under the only name that its package has.
            if [[ -e $folder/libnccl.so.2 && ! -v links ]] && links=$(mktemp -d); then
                trap 'rm -r "$links"' EXIT
                ln -s "$folder/libnccl.so.2" "$links/libnccl.so"
                LD_LIBRARY_PATH+=:$links
            fi
        done
    done < <("$python" -c 'import sys; print(*filter(None, sys.path), sep="\n")')
}

# Runs every program in a folder, going on past failures.
run_all() {
    local folder=$1 program
    shift
    for program in "$here/$folder"/*; do
        echo "== ${program##*/}"
        "$program" "$@" || failed+=("${program##*/}")
    done
}

run_python() {
    echo "== python $*"
    (cd "$here/python" && "$python" -B "$@")
}

# The tests that cannot run under compute-sanitizer. The first two kinds trap on purpose, and the last
# three hide the driver, which loads there all the same. The others hold a stream back, and hang there.
unfit_for_sanitizer=(
    faults:: the_drivers_error_is_the_source signals:: value_wait stalled held_up an_event_can
    as_the_first_call at_the_same_time do_not_order_each_other never_waits never_the_host
    never_makes_the_host no_event_is_reported
    with_no_driver a_driver_that_cannot_be_loaded none_of_the_drivers_functions
)

# Runs all test programs at once under compute-sanitizer, which slows each down many times.
sanitize() {
    local program name skips=()
    local -A jobs
    for name in "${unfit_for_sanitizer[@]}"; do
        skips+=(--skip "$name")
    done
    for program in "$here/tests"/*; do
        name=${program##*/}
        compute-sanitizer --target-processes all --report-api-errors no --error-exitcode 1 \
            "$program" --include-ignored "${skips[@]}" "$@" >"$bundle/$name.log" 2>&1 &
        jobs[$name]=$!
    done
    for name in "${!jobs[@]}"; do
        wait "${jobs[$name]}" || failed+=("$name")
        echo "== $name"
        cat "$bundle/$name.log"
    done
}

case ${1-} in
    tests)
        find_nvidia_libraries
        run_all tests --include-ignored "${@:2}"
        filter=()
        [[ ${2--} == -* ]] || filter=(-k "$2")
        # Status 5 means that the filter left no test.
        run_python -m unittest --verbose "${filter[@]}" || (($? == 5)) || failed+=(python)
        ;;
    sanitize)
        find_nvidia_libraries
        sanitize "${@:2}"
        ;;
    examples)
        find_nvidia_libraries
        run_all examples
        run_python tensors.py || failed+=(tensors.py)
        ;;
    bench) exec "$here/bench/kernelbind-benches" "${@:2}" ;;
    *)
        echo "usage: run.sh tests [FILTER] | sanitize [FILTER] | examples | bench [CASE... | soak [SECONDS]]" >&2
        exit 2
        ;;
esac
if ((${#failed[@]})); then
    echo "failed: ${failed[*]}" >&2
    exit 1
fi
