#!/bin/sh
# Stands in for the compiler whose name it is called by. omp2gpu/wrap makes the links.
# SPDX-License-Identifier: 0BSD
set -f
stand_ins=${0%/*} others=''
IFS=:
for folder in $PATH; do
    case $folder in */omp2gpu/build/bin) ;; *) others=$others${others:+:}$folder ;; esac
done
case ${0##*/} in *++* | *CC | *cxx | *icp[cx]) wrapper=c++ ;; *) wrapper=cc ;; esac
PATH=$others OMP2GPU_STANDS_FOR=${0##*/} exec sh "$stand_ins/../../$wrapper" "$@"
