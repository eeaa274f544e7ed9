/* OpenMP and MPI. MPI's values differ between libraries, so each is an opaque stand-in. */

#pragma header omp.h

#pragma header mpi.h
#include <stddef.h>
#define MPI_VERSION 3
#define MPI_SUBVERSION 1
#define MPI_SUCCESS 0
#define MPI_COMM_NULL ((MPI_Comm)0)
#define MPI_COMM_WORLD ((MPI_Comm)1)
#define MPI_COMM_SELF ((MPI_Comm)2)
#define MPI_DATATYPE_NULL ((MPI_Datatype)0)
#define MPI_BYTE ((MPI_Datatype)1)
#define MPI_PACKED ((MPI_Datatype)2)
#define MPI_CHAR ((MPI_Datatype)3)
#define MPI_SIGNED_CHAR ((MPI_Datatype)4)
#define MPI_UNSIGNED_CHAR ((MPI_Datatype)5)
#define MPI_SHORT ((MPI_Datatype)6)
#define MPI_UNSIGNED_SHORT ((MPI_Datatype)7)
#define MPI_INT ((MPI_Datatype)8)
#define MPI_UNSIGNED ((MPI_Datatype)9)
#define MPI_LONG ((MPI_Datatype)10)
#define MPI_UNSIGNED_LONG ((MPI_Datatype)11)
#define MPI_LONG_LONG ((MPI_Datatype)12)
#define MPI_LONG_LONG_INT ((MPI_Datatype)13)
#define MPI_UNSIGNED_LONG_LONG ((MPI_Datatype)14)
#define MPI_FLOAT ((MPI_Datatype)15)
#define MPI_DOUBLE ((MPI_Datatype)16)
#define MPI_LONG_DOUBLE ((MPI_Datatype)17)
#define MPI_C_BOOL ((MPI_Datatype)18)
#define MPI_INT8_T ((MPI_Datatype)19)
#define MPI_INT16_T ((MPI_Datatype)20)
#define MPI_INT32_T ((MPI_Datatype)21)
#define MPI_INT64_T ((MPI_Datatype)22)
#define MPI_UINT8_T ((MPI_Datatype)23)
#define MPI_UINT16_T ((MPI_Datatype)24)
#define MPI_UINT32_T ((MPI_Datatype)25)
#define MPI_UINT64_T ((MPI_Datatype)26)
#define MPI_C_FLOAT_COMPLEX ((MPI_Datatype)27)
#define MPI_C_DOUBLE_COMPLEX ((MPI_Datatype)28)
#define MPI_DOUBLE_COMPLEX ((MPI_Datatype)29)
#define MPI_FLOAT_INT ((MPI_Datatype)30)
#define MPI_DOUBLE_INT ((MPI_Datatype)31)
#define MPI_LONG_INT ((MPI_Datatype)32)
#define MPI_2INT ((MPI_Datatype)33)
#define MPI_OP_NULL ((MPI_Op)0)
#define MPI_MAX ((MPI_Op)1)
#define MPI_MIN ((MPI_Op)2)
#define MPI_SUM ((MPI_Op)3)
#define MPI_PROD ((MPI_Op)4)
#define MPI_LAND ((MPI_Op)5)
#define MPI_BAND ((MPI_Op)6)
#define MPI_LOR ((MPI_Op)7)
#define MPI_BOR ((MPI_Op)8)
#define MPI_LXOR ((MPI_Op)9)
#define MPI_BXOR ((MPI_Op)10)
#define MPI_MAXLOC ((MPI_Op)11)
#define MPI_MINLOC ((MPI_Op)12)
#define MPI_REPLACE ((MPI_Op)13)
#define MPI_REQUEST_NULL ((MPI_Request)0)
#define MPI_INFO_NULL ((MPI_Info)0)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)0)
#define MPI_ERRORS_RETURN ((MPI_Errhandler)1)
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
