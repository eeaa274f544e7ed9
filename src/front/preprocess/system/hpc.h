/* OpenMP and MPI. MPI's values differ between libraries, so each is an opaque stand-in. */

#pragma header omp.h

#pragma header mpi.h
#include <stddef.h>
#ifdef MPICH
#define MPI_Comm __MPICH_handle
#define MPI_Datatype __MPICH_handle
#define MPI_Op __MPICH_handle
#define MPI_Group __MPICH_handle
#define MPI_Info __MPICH_handle
#define MPI_Request __MPICH_handle
#define MPI_Errhandler __MPICH_handle
#define MPI_Win __MPICH_handle
#define MPI_Status __MPICH_Status
#endif
/* A kernel can leave this form for the host to call. */
#define MPI_Abort(ranks, status) omp2gpu_abort_ranks(status)
#ifndef MPI_VERSION
#define MPI_VERSION 3
#define MPI_SUBVERSION 1
#endif
#define MPI_SUCCESS 0
#define MPI_COMM_NULL __omp2gpu_handle()
#define MPI_COMM_WORLD __omp2gpu_handle()
#define MPI_COMM_SELF __omp2gpu_handle()
#define MPI_DATATYPE_NULL __omp2gpu_handle()
#define MPI_BYTE __omp2gpu_handle()
#define MPI_PACKED __omp2gpu_handle()
#define MPI_CHAR __omp2gpu_handle()
#define MPI_SIGNED_CHAR __omp2gpu_handle()
#define MPI_UNSIGNED_CHAR __omp2gpu_handle()
#define MPI_SHORT __omp2gpu_handle()
#define MPI_UNSIGNED_SHORT __omp2gpu_handle()
#define MPI_INT __omp2gpu_handle()
#define MPI_UNSIGNED __omp2gpu_handle()
#define MPI_LONG __omp2gpu_handle()
#define MPI_UNSIGNED_LONG __omp2gpu_handle()
#define MPI_LONG_LONG __omp2gpu_handle()
#define MPI_LONG_LONG_INT __omp2gpu_handle()
#define MPI_UNSIGNED_LONG_LONG __omp2gpu_handle()
#define MPI_FLOAT __omp2gpu_handle()
#define MPI_DOUBLE __omp2gpu_handle()
#define MPI_LONG_DOUBLE __omp2gpu_handle()
#define MPI_C_BOOL __omp2gpu_handle()
#define MPI_INT8_T __omp2gpu_handle()
#define MPI_INT16_T __omp2gpu_handle()
#define MPI_INT32_T __omp2gpu_handle()
#define MPI_INT64_T __omp2gpu_handle()
#define MPI_UINT8_T __omp2gpu_handle()
#define MPI_UINT16_T __omp2gpu_handle()
#define MPI_UINT32_T __omp2gpu_handle()
#define MPI_UINT64_T __omp2gpu_handle()
#define MPI_C_FLOAT_COMPLEX __omp2gpu_handle()
#define MPI_C_DOUBLE_COMPLEX __omp2gpu_handle()
#define MPI_DOUBLE_COMPLEX __omp2gpu_handle()
#define MPI_FLOAT_INT __omp2gpu_handle()
#define MPI_DOUBLE_INT __omp2gpu_handle()
#define MPI_LONG_INT __omp2gpu_handle()
#define MPI_2INT __omp2gpu_handle()
#define MPI_OP_NULL __omp2gpu_handle()
#define MPI_MAX __omp2gpu_handle()
#define MPI_MIN __omp2gpu_handle()
#define MPI_SUM __omp2gpu_handle()
#define MPI_PROD __omp2gpu_handle()
#define MPI_LAND __omp2gpu_handle()
#define MPI_BAND __omp2gpu_handle()
#define MPI_LOR __omp2gpu_handle()
#define MPI_BOR __omp2gpu_handle()
#define MPI_LXOR __omp2gpu_handle()
#define MPI_BXOR __omp2gpu_handle()
#define MPI_MAXLOC __omp2gpu_handle()
#define MPI_MINLOC __omp2gpu_handle()
#define MPI_REPLACE __omp2gpu_handle()
#define MPI_REQUEST_NULL __omp2gpu_handle()
#define MPI_INFO_NULL __omp2gpu_handle()
#define MPI_ERRORS_ARE_FATAL __omp2gpu_handle()
#define MPI_ERRORS_RETURN __omp2gpu_handle()
#define MPI_IN_PLACE ((void *)1)
#define MPI_BOTTOM ((void *)0)
#define MPI_STATUS_IGNORE ((MPI_Status *)0)
#define MPI_STATUSES_IGNORE ((MPI_Status *)0)
/* The conditional makes these tunable, so that kernels get the real values at run time. */
#ifndef MPI_ANY_SOURCE
#define MPI_ANY_SOURCE (-1)
#define MPI_ANY_TAG (-1)
#define MPI_PROC_NULL (-2)
#define MPI_UNDEFINED (-32766)
#define MPI_MAX_PROCESSOR_NAME 256
#define MPI_MAX_ERROR_STRING 256
#define MPI_THREAD_SINGLE 0
#define MPI_THREAD_FUNNELED 1
#define MPI_THREAD_SERIALIZED 2
#define MPI_THREAD_MULTIPLE 3
#define MPI_COMM_TYPE_SHARED 0
#define MPI_ORDER_C 0
#define MPI_ORDER_FORTRAN 1
#define MPI_MODE_CREATE 1
#define MPI_MODE_RDONLY 2
#define MPI_MODE_WRONLY 4
#define MPI_MODE_RDWR 8
#endif
