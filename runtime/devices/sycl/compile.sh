#!/bin/sh
# Makes SYCL code into objects that any linker takes, so that the program keeps its own compiler.
#
#     compile.sh [FLAGS...] -c SOURCE -o OBJECT
#     compile.sh --libraries                 prints what the link needs
#
# SYCLCXX names the compiler: by default icpx, else acpp. SYCLFLAGS follow the flags given here.
# SPDX-License-Identifier: 0BSD
set -eu

compiler=${SYCLCXX:-$(command -v icpx || command -v acpp || echo icpx)}
path=$(command -v "${compiler%% *}") || {
    echo "cannot run $compiler: install oneAPI or AdaptiveCpp, or set SYCLCXX to its compiler" >&2
    exit 1
}
case ${path##*/} in
*acpp* | *syclcc*) kind=acpp ;;
*icpx* | *icx* | *dpcpp*) kind=oneapi ;;
*) kind=clang ;;
esac

# shellcheck disable=SC2086 # These variables may hold several words.
libraries() {
    if [ $kind = acpp ]; then
        # They depend on its back ends, and it tells them. The program brings its own OpenMP.
        $compiler --acpp-dryrun ${SYCLFLAGS:-} any.o -o any | tr ' ' '\n' | grep -E '^(-[lL]|-Wl,|/.*\.so)'
        return
    fi
    # The compiler's folder may hold a libgomp and a libstdc++ too, so it is not put on the search path.
    folder=$(dirname "$(dirname "$(readlink -f "$path")")")/lib
    if [ -e "$folder/libsycl.so" ]; then echo "$folder/libsycl.so"; else echo -lsycl; fi
    echo "-Wl,-rpath,$folder"
}

# By default oneAPI reorders floating-point arithmetic, and approximates quotients and roots of floats.
# shellcheck disable=SC2086
exact_arithmetic() {
    rounded='-foffload-fp32-prec-div -foffload-fp32-prec-sqrt'
    echo -ffp-model=precise
    if $compiler -fsycl $rounded -### -c -x c++ /dev/null >/dev/null 2>&1; then echo "$rounded"; fi
}

# shellcheck disable=SC2086 # These variables may hold several words.
object() {
    for word; do
        shift
        case ${previous:-}:$word in
        -c:*) source=$word ;;
        -o:*) object=$word ;;
        *:-c | *:-o) ;;
        *) set -- "$@" "$word" ;;
        esac
        previous=$word
    done
    set -- -std=c++17 -O3 -fPIC -fno-strict-aliasing "$@" ${SYCLFLAGS:-}
    case $kind in
    acpp) exec $compiler "$@" -c "$source" -o "$object" ;;
    # The host code must not call Intel's libraries, which the program's linker does not know of.
    oneapi) set -- -no-intel-lib "$@" ;;
    esac
    # A grid may have more than 2^31 work-items.
    # shellcheck disable=SC2046
    set -- $(exact_arithmetic) -Wno-overriding-option -fno-sycl-id-queries-fit-in-int "$@"
    # The partial link turns the device code into an image that registers itself.
    trap 'rm -f "$object.host.o"' EXIT
    $compiler -fsycl "$@" -c "$source" -o "$object.host.o"
    $compiler -fsycl "$@" -Wno-unused-command-line-argument -r -nostdlib "$object.host.o" -o "$object"
}

if [ "${1:-}" = --libraries ]; then libraries; else object "$@"; fi
