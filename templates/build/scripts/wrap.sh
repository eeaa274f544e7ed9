#!/bin/sh
# wrap COMMAND...
# Runs a project's own build so that it makes the converted program. Each compiler that the build
# calls by its name is replaced with a link to scripts/stand_in.sh, which comes first on PATH.
# SPDX-License-Identifier: 0BSD
own=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd -P) || exit 2
stand_ins=$own/build/bin

main() {
    [ $# -gt 0 ] || fail "name the command that builds the project, as in: $0 make"
    case $own in *:*) fail "PATH cannot hold a folder with a colon in its name; use $own/cc and $own/c++" ;; esac
    (add_stand_ins) || exit 2
    # The wrappers list here the converted sources that they compile.
    if [ -z "${OMP2GPU_COMPILED:-}" ]; then
        OMP2GPU_COMPILED=$(mktemp) || exit 2
        trap 'warn_if_idle; rm -f "$OMP2GPU_COMPILED"' EXIT
        trap 'exit 130' HUP INT TERM
    fi
    export OMP2GPU_COMPILED
    PATH=$stand_ins:$PATH "$@"
}

fail() {
    printf 'omp2gpu: error: %s\n' "$1" >&2
    exit 2
}

add_stand_ins() {
    mkdir -p "$stand_ins" && cd "$stand_ins" || return
    [ -x ../../scripts/stand_in.sh ] || chmod +x ../../scripts/stand_in.sh || return
    # A build that looks for a compiler must not find one that this machine lacks.
    for name in *; do command -v "$name" >/dev/null || rm -f "$name"; done
    IFS=:
    for folder in $PATH; do
        for file in "$folder"/*; do
            if is_compiler "${file##*/}" && [ -x "$file" ] && [ ! -L "${file##*/}" ]; then
                ln -sf ../../scripts/stand_in.sh "${file##*/}" || return
            fi
        done
    done
}

# A name may end in a version and begin with a target. Fortran compilers count since they link.
is_compiler() {
    case ${1%-[0-9]*} in
    cc | gcc | *-gcc | clang | *-clang | amdclang | icc | icx | nvc | mpicc | mpiicc | mpiicx) ;;
    CC | c++ | g++ | *-g++ | *clang++ | icpc | icpx | nvc++ | mpicxx | mpic++ | mpiCC | mpiicpc | mpiicpx) ;;
    gfortran | *-gfortran | flang | ifort | ifx | nvfortran | ftn | mpif77 | mpif90 | mpifort) ;;
    *) return 1 ;;
    esac
}

warn_if_idle() {
    [ -s "$OMP2GPU_COMPILED" ] ||
        echo "omp2gpu: note: no converted source was compiled. If one should have been, remove the old objects." \
            "A build that names its compilers by their paths needs CC=$own/cc CXX=$own/c++." >&2
}

main "$@"
