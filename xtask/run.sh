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

case ${1-} in
    tests)
        find_nvidia_libraries
        run_all tests --include-ignored "${@:2}"
        filter=()
        [[ ${2--} == -* ]] || filter=(-k "$2")
        # Status 5 means that the filter left no test.
        run_python -m unittest --verbose "${filter[@]}" || (($? == 5)) || failed+=(python)
        ;;
    examples)
        find_nvidia_libraries
        run_all examples
        run_python tensors.py || failed+=(tensors.py)
        ;;
    bench) exec "$here/bench/kernelbind-benches" "${@:2}" ;;
    *)
        echo "usage: run.sh tests [FILTER] | examples | bench [CASE... | soak [SECONDS]]" >&2
        exit 2
        ;;
esac
if ((${#failed[@]})); then
    echo "failed: ${failed[*]}" >&2
    exit 1
fi
