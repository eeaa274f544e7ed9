# What omp2gpu/cc and omp2gpu/c++ do: run the compiler with the converted sources in place of the
# originals. A command that concerns no converted source or object runs as it is.
# Lists hold one word a line.
# SPDX-License-Identifier: 0BSD
# shellcheck shell=sh disable=SC2086,SC2046,SC2154 # Lists are split; the wrappers set variables.
set -f
NL='
'
IFS=$NL
top=${own%/*}
# shellcheck source=link.sh
. "$own/scripts/link.sh"

main() {
    [ -z "${OMP2GPU_IS_WRAPPED:-}" ] || fail "the compiler that ${0##*/} calls must not be that wrapper itself"
    export OMP2GPU_IS_WRAPPED=yes
    compiler=${OMP2GPU_STANDS_FOR:-$compiler}
    PATH=${PATH#"$own/build/bin:"}
    words=
    for word; do add_word "$word"; done
    classify
    if [ $step = compile ] && [ "$(count $sources)" -gt 1 ]; then
        compile_each
        exit
    fi
    replace_sources
    if [ $step = link ]; then
        prepare_link
    fi
    [ -n "$added$link_before$link_after$is_rewritten" ] || { run "$@"; exit; }
    run $link_before $converted_words $added $link_after || exit
    [ -n "$units" ] || return 0
    [ -z "${OMP2GPU_COMPILED:-}" ] || printf %s "$sources" >>"$OMP2GPU_COMPILED"
    [ -n "$in_place" ] || depend_on_originals
}

# Some projects keep their C++ compiler in CC, which the wrapper has then replaced.
use_cxx_compiler() {
    [ -n "${OMP2GPU_STANDS_FOR:-}" ] || compiler=$cxx_compiler
}

run() {
    IFS=' '
    set -- $compiler "$@"
    IFS=$NL
    "$@"
}

fail() {
    printf 'omp2gpu: error: %s\n' "$1" >&2
    exit 1
}

count() { echo $#; }

first_installed() {
    for candidate; do
        command -v "$candidate" >/dev/null && break
    done
    printf '%s\n' "$candidate"
}

accepted() {
    run -Werror "$@" -E -x c /dev/null >/dev/null 2>&1 && printf '%s\n' "$@"
}

ask() {
    QUESTION=$1 SUBJECT=${2:-} IN_PLACE=${in_place:+$top} LC_ALL=C \
        awk -f "$own/scripts/table.awk" "$own/record/sources.tsv" -
}

# Expands response files.
add_word() {
    case $1 in
    @*) if [ -f "${1#@}" ]; then
        for inner in $(tr '\r' ' ' <"${1#@}" | xargs printf '%s\n'); do add_word "$inner"; done
        return
    fi ;;
    esac
    words=$words$1$NL
}

takes_value() {
    case $1 in
    -[oxIDULlTuzeB] | -M[FTQJ] | -include | -imacros | -iquote | -isystem | -idirafter | -isysroot | \
        -include-pch | -X* | -target | -arch | -mllvm | --param | --sysroot | -rpath | -dump[bd]*) ;;
    *) return 1 ;;
    esac
}

# Finds what the command does, and sorts its inputs.
classify() {
    step=link sources='' objects='' output='' option='' language=none dependencies='' has_dependencies=''
    library_dirs='' libraries='' linkage=program
    for word in $words; do
        if [ -n "$option" ]; then
            word=$option$word option=
        elif takes_value "$word"; then
            option=$word
            continue
        fi
        case $word in
        -M | -MM) step=pass ;;
        -c | -S | -E | -fsyntax-only) [ $step = pass ] || step=compile ;;
        -r) linkage=partial ;;
        -shared) linkage=shared ;;
        -static | -static-pie) linkage=static ;;
        -MD | -MMD) has_dependencies=yes ;;
        -MF*) dependencies=${word#-MF} ;;
        -Wp,-MD,* | -Wp,-MMD,*) has_dependencies=yes dependencies=${word#*D,} dependencies=${dependencies%%,*} ;;
        -o*) output=${word#-o} ;;
        -x*) language=${word#-x} ;;
        -[Ll]*) add_linker_input "$word" ;;
        -Xlinker*) add_linker_input "${word#-Xlinker}" ;;
        -Wl,*) for part in $(IFS=, && printf '%s\n' ${word#-Wl,}); do add_linker_input "$part"; done ;;
        -*) ;;
        *.c | *.C | *.cc | *.cpp | *.cxx | *.c++) sources=$sources$word$NL ;;
        *) case $language in
            c | c++) sources=$sources$word$NL ;;
            none) objects=$objects$word$NL ;;
            esac ;;
        esac
    done
}

add_linker_input() {
    case $1 in
    -L*) library_dirs=$library_dirs${1#-L}$NL ;;
    -l*) libraries=$libraries${1#-l}$NL ;;
    [!-]*.[ao]) objects=$objects$1$NL ;;
    esac
}

# Each object gets its own mark, and so its own command.
compile_each() {
    for kept in $sources; do
        command=
        for word in $words; do
            [ "$word" != "$kept" ] && is_among "$word" "$sources" || command=$command$word$NL
        done
        (unset OMP2GPU_IS_WRAPPED && main $command) || return
    done
}

is_among() {
    case $NL$2 in *"$NL$1$NL"*) ;; *) return 1 ;; esac
}

# Sets `converted_words`, and the flags that are `added` to them.
replace_sources() {
    converted_words='' added='' units='' tree='' mark='' shows_names='' names='' is_rewritten=''
    for word in $words; do
        if is_among "$word" "$sources" && [ -f "$word" ]; then replace_source "$word"; else replacement=$word; fi
        converted_words=$converted_words$replacement$NL
    done
    if [ -n "$units" ]; then
        [ -n "$in_place" ] || replace_folders
        added=$added$(openmp_flags)$NL$rounding$NL-isystem$NL$own$NL
        # `omp2gpu verify` sets this, to compare kernels with their loops.
        [ -z "${VERIFY_KERNELS:-}" ] || added=$added-DOMP2GPU_VERIFY$NL
        [ -z "$shows_names" ] || [ -z "$names" ] || added=$added$(accepted $names)$NL
    fi
    if [ -n "$mark" ] && [ $step != pass ] && ! is_among -E "$words"; then
        added=$added-DOMP2GPU_MARK=omp2gpu_unit_$mark$NL-include$NL$own/scripts/mark.h$NL
    fi
}

replace_source() {
    replacement=$1 name=${1##*/}
    folder=${1%"$name"}
    paths=$(CDPATH='' cd -- "${folder:-.}" && printf '%s\n' "$PWD/$name" "$(pwd -P)/$name")
    case $NL$paths in
    *"$NL$own/"*) set -- generated ;;
    *) set -- $({ cksum <"$1" && printf '%s\n' "$paths"; } | ask identify) ;;
    esac
    case ${1:-} in
    '') ;;
    namesake) mark=${mark:-other} ;;
    generated) leave_empty ;;
    *) [ $step != pass ] || [ -n "$in_place" ] || return 0
        units=$units$1$NL mark=$3 tree=${5:-$tree}
        case $mark in cxx_*) use_cxx_compiler ;; esac
        [ "$4" = 0 ] || shows_names=yes
        [ -z "$in_place" ] || { sh "$own/scripts/check.sh" '' "$1" || exit; return; }
        sh "$own/scripts/check.sh" "${5:-}" "$1" || exit
        # The spelling of each folder is its own, so that __FILE__ can be given the original's.
        replacement=$top/${2%"${2##*/}"}././${2##*/}
        names=$names-fmacro-prefix-map=${replacement%/*}/=$folder$NL
        added=$added-idirafter$NL${folder:-.}$NL
        if [ $step != link ] && [ "$name" != "${2##*/}" ]; then name_output; fi ;;
    esac
}

# A build that takes every source that it finds also takes omp2gpu's own, which the link adds.
leave_empty() {
    replacement='' is_rewritten=yes
    [ $step != link ] || return 0
    replacement=-x$NL$own_language$NL$own/scripts/empty.h
    name_output
}

name_output() {
    [ -n "$output" ] || ! is_among -c "$words" || added=$added-o$NL${name%.*}.o$NL
}

# Puts the mirror of each include folder before it, and that of each forced header in its place.
replace_folders() {
    option='' rest=$converted_words converted_words=''
    for word in $rest; do
        [ -n "$option" ] || case $word in
        -I | -iquote | -isystem | -idirafter | -include | -imacros) option=$word && continue ;;
        -include-pch) refuse_hidden_headers /dev/null ;;
        -I*) option=-I word=${word#-I} ;;
        -iquote*) option=-iquote word=${word#-iquote} ;;
        -isystem*) option=-isystem word=${word#-isystem} ;;
        -idirafter*) option=-idirafter word=${word#-idirafter} ;;
        -include*) option=-include word=${word#-include} ;;
        -imacros*) option=-imacros word=${word#-imacros} ;;
        esac
        case $option in
        '') ;;
        -include | -imacros)
            mirror=$(mirror_of "$(dirname -- "$word")")/${word##*/}
            if [ -f "$word" ] && [ -f "$mirror" ]; then word=$mirror; else refuse_hidden_headers "$word"; fi ;;
        *) if mirror=$(mirror_of "$word"); then
            converted_words=$converted_words$option$NL$mirror/.$NL
            names=-fmacro-prefix-map=$mirror/./=${word%/}/$NL$names
        fi ;;
        esac
        converted_words=$converted_words$option$NL$word$NL option=
    done
    # A source that was recognised by its contents alone gives no tree to find folders by.
    [ -n "$tree" ] || for folder in $(ask converted "${units%%"$NL"*}" </dev/null | sed 's,/[^/]*$,,' | uniq); do
        converted_words=-I$top/$folder$NL$converted_words
    done
}

mirror_of() (
    [ -n "$tree" ] || exit
    for how in -L -P; do
        folder=$(CDPATH='' cd $how -- "$1" 2>/dev/null && pwd) || exit
        for mirrored in . $outside; do
            base=$(cd $how "$tree/$mirrored" 2>/dev/null && pwd) || continue
            base=${base%/}
            case $folder/ in "$base"/*) ;; *) continue ;; esac
            [ "$mirrored" = . ] && mirror=$top${folder#"$base"} || mirror=$own/outside${folder#"$base"}
            [ -d "$mirror" ] && printf '%s\n' "$mirror"
            exit
        done
    done
    exit 1
)

# A forced or precompiled header from elsewhere may hold the original of a converted one.
refuse_hidden_headers() {
    for unit in $units; do
        for header in $(ask 'edited headers' "$unit" </dev/null); do
            if [ "$1" = /dev/null ] || grep -qsF -- "/${header##*/}" "$1"; then
                fail "a precompiled header would hide the converted $header; build without it, or with omp2gpu.cmake"
            fi
        done
    done
}

openmp_flags() {
    case $NL$words in *"$NL"-[fq]openmp[="$NL"]* | *"$NL-fiopenmp$NL"*) ;; *) echo -fopenmp ;; esac
    if [ -z "$offloads" ]; then
        # A `target` construct that is left in the sources runs on the host.
        accepted -foffload=disable
    elif [ -z "$has_directives" ] && [ $step != link ]; then
        : # Only the kernels have device code.
    elif [ -n "${OFFLOAD_FLAGS+set}" ]; then
        # clang warns of linker flags that it does not use, and the build may have -Werror.
        printf '%s\n' "$OFFLOAD_FLAGS" | xargs printf '%s\n' | awk -v step=$step 'step == "link" || !/^-(Wl,|[lL].)/'
    else
        accepted -fopenmp --offload-arch=native || accepted -foffload-options=-lm
    fi
}

# The compiler has listed the converted files. An edit of an original must bring make here too.
depend_on_originals() {
    [ -n "$has_dependencies" ] && [ -n "$tree" ] || return 0
    name=${output:-$name}
    dependencies=${dependencies:-${name%.*}.d}
    [ -f "$dependencies" ] || return 0
    target=$(awk '{ head = head $0; if (sub(/:([ \t].*)?$/, "", head)) { print head; exit } sub(/\\$/, "", head) }' "$dependencies")
    for file in $(for unit in $units; do ask originals "$unit" </dev/null; done); do
        [ ! -f "$tree/$file" ] || printf '%s\n' "${tree%/.}/${file#./}"
    done | sed 's/[ #]/\\&/g; s/\$/$$/g' |
        TARGET=$target awk '{ print ENVIRON["TARGET"] ": " $0; print $0 ":" }' >>"$dependencies"
}
