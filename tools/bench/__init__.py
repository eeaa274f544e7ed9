"""The parts of tools/benchmark.

`programs` builds corpus/bench and `races` times it; `translator` times omp2gpu on `inputs`.
Both give `figures`, which `tables` and `chart` present. `process` runs commands for all.
"""
