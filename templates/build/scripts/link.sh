# How the compiler wrappers link: they build the launchers, the kernels and the runtime with
# omp2gpu.mk, and add them to each link that holds converted code.
# SPDX-License-Identifier: 0BSD
# shellcheck shell=sh disable=SC2086,SC2046,SC2154,SC2034 # compile.sh shares its variables.
BUILD=omp2gpu/build/wrapped
link_before='' link_after=''

prepare_link() {
    find_libraries
    symbols=$([ -z "$objects" ] || nm -a -A $objects 2>/dev/null | grep -e ' [aTW] ' -e ' omp2gpu_')
    stale=$(printf '%s\n' "$symbols" | ask objects | sort -u | paste -s -d ' ' -)
    [ -z "$stale" ] ||
        fail "these objects were not compiled from this conversion; remove them (make clean) and build again: $stale"
    [ $linkage != partial ] && holds_converted_code || return 0
    refuse_substitutes
    case $symbols in *omp2gpu_unit_cxx_*) use_cxx_compiler ;; esac
    [ -n "$units" ] || link_after=$(openmp_flags)$NL
    [ -n "$has_runtime" ] || return 0
    [ $linkage != static ] || fail "a program that loads a GPU's driver cannot be linked statically; leave out -static"
    # All libraries of a process must share one runtime.
    if [ $linkage = shared ] || [ -f "$top/$BUILD/libomp2gpu.so" ]; then
        add_runtime shared
    else
        add_runtime static
    fi
}

# Code that takes the place of a converted source would not fetch its data.
refuse_substitutes() {
    held=$({ printf '%s\n' "$symbols" | ask linked "$units" && marks_in_libraries; } | sort -u)
    if [ $linkage = shared ]; then
        add_note
        return
    fi
    missing=$({ printf '%s\n' "$symbols" && printf 'note: T %s\n' $held; } | ask missing "$units" | paste -s -d ' ' -)
    [ -z "$missing" ] ||
        fail "the program was converted with $missing, which this link lacks; convert the files of this build"
}

marks_in_libraries() {
    for file in $objects; do
        case $file in *.so | *.so.*) LC_ALL=C grep -aso 'omp2gpu_unit_cx*_[0-9a-f]\{16\}' -- "$file" ;; esac
    done
    return 0
}

# A shared library names its units, and those of the libraries that it brings along, in a note.
# Unlike a symbol, that outlasts a version script and `strip`.
add_note() {
    note=$top/$BUILD/notes/$(printf '%s\n' "$held" | cksum | tr ' ' -).s
    mkdir -p "${note%/*}" || fail "cannot write in $top/$BUILD"
    {
        printf '.section .note.GNU-stack,"",%%progbits\n.section .note.omp2gpu,"a",%%note\n'
        printf '.balign 4\n.long 8, 2f - 1f, 1\n.asciz "omp2gpu"\n1:\n'
        printf '.asciz "%s"\n' $held
        printf '2:\n.balign 4\n'
    } >"$note.$$" || fail "cannot write in $top/$BUILD"
    mv "$note.$$" "$note" || fail "cannot write in $top/$BUILD"
    link_before=-x${NL}assembler$NL$note$NL-x${NL}none$NL
}

# Adds the project's own libraries to `objects`.
find_libraries() {
    for library in $libraries; do
        for folder in $library_dirs; do
            for file in "$folder/lib$library.so" "$folder/lib$library.a" "$folder/${library#:}"; do
                [ -f "$file" ] && objects=$objects$file$NL && continue 3
            done
        done
    done
}

holds_converted_code() {
    [ -z "$units" ] || return 0
    printf '%s\n' "$symbols" | grep -v omp2gpu_unit_other | grep -q ' omp2gpu_' && return
    # nm shows nothing of a stripped library, nor of another compiler's bitcode.
    [ -n "$objects" ] && has_traces $objects
}

has_traces() { grep -qs -e libomp2gpu -e omp2gpu_unit_c -- "$@"; }

add_runtime() {
    (build_runtime "$1") >&2 || fail "cannot build the kernels and the runtime in $top"
    while IFS=" " read -r position word; do
        case $word in omp2gpu/*) word=$top/$word ;; esac
        if [ "$position" = before ]; then link_before=$link_before$word$NL; else link_after=$link_after$word$NL; fi
    done <"$top/$BUILD/$1.link"
    [ "$1" = static ] || link_after=$link_after-Xlinker$NL-rpath$NL-Xlinker$NL$top/$BUILD$NL
    # A library that is loaded later uses the program's runtime.
    [ $linkage != program ] || link_after=$link_after-Xlinker$NL--dynamic-list=$own/scripts/exported.txt$NL
    [ "$language" = none ] || link_after=-x${NL}none$NL$link_after
}

# The project's flags and its make are not those of the runtime.
build_runtime() {
    cd "$top" && mkdir -p $BUILD || return
    lock $BUILD/lock
    unset MAKEFLAGS MFLAGS MAKELEVEL MAKEFILES CC CXX CPPFLAGS CFLAGS CXXFLAGS LDLIBS
    make -s -j "$(getconf _NPROCESSORS_ONLN 2>/dev/null || echo 2)" -f omp2gpu.mk BUILD=$BUILD \
        CC="$c_compiler" CFLAGS=-fPIC "$BUILD/$1.link"
}

# Under `make -j` several links get here at once. The link names its holder, who may have been killed.
lock() {
    me=$(uname -n):$$
    until ln -s "$me" "$1" 2>/dev/null; do
        holder=$(readlink "$1") || [ -w "${1%/*}" ] || exit
        if [ "${holder%:*}" = "${me%:*}" ] && ! kill -0 "${holder##*:}" 2>/dev/null; then rm -f "$1"; else sleep 1; fi
    done
    lock_file=$PWD/$1
    trap 'rm -f "$lock_file"' EXIT
    trap 'exit 1' HUP INT TERM
}
