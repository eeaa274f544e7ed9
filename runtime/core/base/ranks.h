/* The variables by which launchers tell a process its rank in the job, and on its node. Slurm's
 * come last, since the others may run inside its allocation.
 * SPDX-License-Identifier: 0BSD
 */
#ifndef OMP2GPU_RANKS_H
#define OMP2GPU_RANKS_H

#define OMP2GPU_RANK_VARIABLES                                                             \
    "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID", \
        "FLUX_TASK_RANK", "SLURM_PROCID"

#define OMP2GPU_LOCAL_RANK_VARIABLES                                              \
    "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", \
        "PALS_LOCAL_RANKID", "FLUX_TASK_LOCAL_ID", "PMI_LOCAL_RANK", "SLURM_LOCALID"

#endif
