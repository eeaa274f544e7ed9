#!/bin/sh
# check.sh [ORIGINAL_TREE [UNIT]]
# Fails if a source has changed since the conversion: a converted one in a way that concerns a
# kernel, or one in the original tree in more than its strings.
# SPDX-License-Identifier: 0BSD
set -fu
export LC_ALL=C
IFS='
'
top=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd) || exit 2
tree=${1:-} unit=${2:-} refreshed=$top/omp2gpu/build/refreshed

ask() {
    QUESTION=$1 SUBJECT=$unit awk -f "$top/omp2gpu/scripts/table.awk" "$top/omp2gpu/record/sources.tsv" -
}

# The files of this side, as seen from the current folder, that are there and have changed.
changed() {
    # shellcheck disable=SC2046 # One name a line.
    for file in $(cksum /dev/null $(ask "$1" </dev/null) 2>/dev/null | ask "changed $1"); do
        [ ! -f "./$file" ] || printf '%s\n' "$file"
    done
}

check_originals() (
    CDPATH='' cd -- "$tree" || exit 2
    for file in $(changed originals); do
        refresh "$file" && continue
        printf '%s: error: this file has changed since omp2gpu converted it into %s.\n' "$PWD/$file" "$top"
        echo "Run \`omp2gpu convert\` again, and then build again."
        exit 1
    done
    # A refreshed file follows its original back, too.
    cut -d ' ' -f 3- "$refreshed" 2>/dev/null | sort -u | while read -r file; do
        [ ! -f "./$file" ] || refresh "$file" || :
    done
)

# A build may write its date and its flags into a source. If the conversion left that file as it
# was, and only such strings differ, the copy in the output folder is brought up to date.
refresh() {
    copy=$(QUESTION=copy SUBJECT=$1 awk -f "$top/omp2gpu/scripts/table.awk" "$top/omp2gpu/record/sources.tsv")
    recorded=${copy%%/*} copy=$top/${copy#*/}
    [ -n "$recorded" ] && [ -f "$copy" ] || return
    sum=$(cksum <"$copy")
    [ "$sum" = "$recorded" ] || grep -qsxF -- "$sum $1" "$refreshed" || return
    cmp -s "./$1" "$copy" && return
    [ "$(without_strings <"./$1")" = "$(without_strings <"$copy")" ] || return
    mkdir -p "${refreshed%/*}" && printf '%s %s\n' "$(cksum <"./$1")" "$1" >>"$refreshed" &&
        cp "./$1" "$copy.$$" && mv "$copy.$$" "$copy"
}

without_strings() {
    sed -E -e 's,^([^"/]*(define[[:blank:]]+[[:alnum:]_]+|=)[[:blank:]]*)"([^"\]|\\.)*",\1"",' \
        -e 's,^[[:blank:]]*(//.*[^\]|/[*]([^*]|[*]+[^*/])*[*]+/)$,,'
}

check_converted() (
    cd "$top" || exit 2
    for file in $(changed converted); do
        [ -f "omp2gpu/record/$file.passages" ] || continue
        folders=$(unit='' ask converted </dev/null | sed 's,/[^/]*$,,' | sort -u)
        FILE=$file FOLDERS=$folders awk -f omp2gpu/scripts/edits.awk || exit 1
    done
)

{ [ -z "$tree" ] || check_originals; } >&2 && check_converted >&2
