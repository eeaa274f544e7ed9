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
is_acpp='' own_flags=''
case ${path##*/} in
*acpp* | *syclcc*) is_acpp=yes ;;
# The host code must not call Intel's libraries, which the program's linker does not know of.
*icpx* | *icx* | *dpcpp*) own_flags=-no-intel-lib ;;
esac

libraries() {
    folder=$(dirname "$(dirname "$(readlink -f "$path")")")/lib
    if [ "$is_acpp" ]; then names='-lacpp-rt -lacpp-common'; else names=-lsycl; fi
    # A compiler's folder may hold a libgomp and a libstdc++ too, so it is not put on the search path.
    for name in $names; do
        if [ -e "$folder/lib${name#-l}.so" ]; then echo "$folder/lib${name#-l}.so"; else echo "$name"; fi
    done
    echo "-Wl,-rpath,$folder"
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
    # icpx would otherwise reorder floating-point arithmetic.
    set -- -std=c++17 -O3 -fPIC -fno-fast-math -fno-strict-aliasing $own_flags "$@" ${SYCLFLAGS:-}
    if [ "$is_acpp" ]; then
        exec $compiler "$@" -c "$source" -o "$object"
    fi
    # The partial link turns the device code into an image that registers itself.
    trap 'rm -f "$object.host.o"' EXIT
    $compiler -fsycl "$@" -c "$source" -o "$object.host.o"
    $compiler -fsycl "$@" -Wno-unused-command-line-argument -r -nostdlib "$object.host.o" -o "$object"
}

if [ "${1:-}" = --libraries ]; then libraries; else object "$@"; fi
