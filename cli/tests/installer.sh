#!/bin/sh
# Stands in for pip and for conda: logs the package, and installs an nvcc that only tells its release.
PATH=/usr/bin:/bin
for word; do
    case $previous in
    --target) root=$word/nvidia/cu13 ;;
    --prefix) root=$word ;;
    esac
    case $word in
    --version) exit ;;
    cuda-toolkit* | cuda-version=*)
        echo "$word" >>"$LOG"
        release=${word##*=}
        ;;
    esac
    previous=$word
done
mkdir -p "$root/bin" "$root/include"
printf '#!/bin/sh\necho "release %s, V0"\n' "${release%'.*'}" >"$root/bin/nvcc"
chmod +x "$root/bin/nvcc"
