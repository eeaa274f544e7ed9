// <mpi.h>. Handles and the status have Open MPI's layout, so that structs which hold them have one.
// The output of such a program checks the library. No handle's value is known.
typedef unsigned long MPI_Comm, MPI_Datatype, MPI_Op, MPI_Group, MPI_Info, MPI_Request,
    MPI_Errhandler, MPI_File, MPI_Win;
unsigned long __omp2gpu_handle(void);
typedef struct { int MPI_SOURCE, MPI_TAG, MPI_ERROR, _cancelled; size_t _ucount; } MPI_Status;
// With -DMPICH, macros put these in their place.
typedef int __MPICH_handle;
typedef struct { int count_lo, count_hi_and_cancelled, MPI_SOURCE, MPI_TAG, MPI_ERROR; } __MPICH_Status;
typedef long MPI_Aint, MPI_Offset, MPI_Count;

int MPI_Init(int *, char ***), MPI_Init_thread(int *, char ***, int, int *), MPI_Finalize(void);
int MPI_Initialized(int *), MPI_Finalized(int *), MPI_Query_thread(int *), MPI_Abort(MPI_Comm, int);
int omp2gpu_abort_ranks(int);
int MPI_Get_processor_name(char *, int *), MPI_Barrier(MPI_Comm);
double MPI_Wtime(void), MPI_Wtick(void);

int MPI_Comm_rank(MPI_Comm, int *), MPI_Comm_size(MPI_Comm, int *);
int MPI_Comm_dup(MPI_Comm, MPI_Comm *), MPI_Comm_free(MPI_Comm *);
int MPI_Comm_split(MPI_Comm, int, int, MPI_Comm *);
int MPI_Comm_split_type(MPI_Comm, int, int, MPI_Info, MPI_Comm *);
int MPI_Comm_create(MPI_Comm, MPI_Group, MPI_Comm *), MPI_Comm_group(MPI_Comm, MPI_Group *);
int MPI_Comm_set_errhandler(MPI_Comm, MPI_Errhandler), MPI_Error_string(int, char *, int *);
int MPI_Group_incl(MPI_Group, int, const int *, MPI_Group *), MPI_Group_free(MPI_Group *);
int MPI_Group_excl(MPI_Group, int, const int *, MPI_Group *), MPI_Op_free(MPI_Op *);
int MPI_Cart_get(MPI_Comm, int, int *, int *, int *), MPI_Cart_sub(MPI_Comm, const int *, MPI_Comm *);
int MPI_Pack_size(int, MPI_Datatype, MPI_Comm, int *);
int MPI_Type_get_extent(MPI_Datatype, MPI_Aint *, MPI_Aint *);
int MPI_Dims_create(int, int, int *), MPI_Cart_shift(MPI_Comm, int, int, int *, int *);
int MPI_Cart_create(MPI_Comm, int, const int *, const int *, int, MPI_Comm *);
int MPI_Cart_coords(MPI_Comm, int, int, int *), MPI_Cart_rank(MPI_Comm, const int *, int *);

int MPI_Type_contiguous(int, MPI_Datatype, MPI_Datatype *);
int MPI_Type_vector(int, int, int, MPI_Datatype, MPI_Datatype *);
int MPI_Type_create_subarray(int, const int *, const int *, const int *, int, MPI_Datatype,
    MPI_Datatype *);
int MPI_Type_create_resized(MPI_Datatype, MPI_Aint, MPI_Aint, MPI_Datatype *);
int MPI_Type_create_hvector(int, int, MPI_Aint, MPI_Datatype, MPI_Datatype *);
int MPI_Type_indexed(int, const int *, const int *, MPI_Datatype, MPI_Datatype *);
int MPI_Type_create_indexed_block(int, int, const int *, MPI_Datatype, MPI_Datatype *);
int MPI_Type_create_struct(int, const int *, const MPI_Aint *, const MPI_Datatype *, MPI_Datatype *);
int MPI_Type_commit(MPI_Datatype *), MPI_Type_free(MPI_Datatype *);
int MPI_Type_size(MPI_Datatype, int *), MPI_Get_count(const MPI_Status *, MPI_Datatype, int *);

int MPI_Send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
int MPI_Ssend(const void *, int, MPI_Datatype, int, int, MPI_Comm);
int MPI_Bsend(const void *, int, MPI_Datatype, int, int, MPI_Comm);
int MPI_Rsend(const void *, int, MPI_Datatype, int, int, MPI_Comm);
int MPI_Recv(void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Status *);
int MPI_Isend(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
int MPI_Issend(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
int MPI_Ibsend(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
int MPI_Irsend(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
int MPI_Irecv(void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
int MPI_Sendrecv(const void *, int, MPI_Datatype, int, int, void *, int, MPI_Datatype, int, int,
    MPI_Comm, MPI_Status *);
int MPI_Sendrecv_replace(void *, int, MPI_Datatype, int, int, int, int, MPI_Comm, MPI_Status *);
int MPI_Probe(int, int, MPI_Comm, MPI_Status *), MPI_Iprobe(int, int, MPI_Comm, int *, MPI_Status *);
int MPI_Wait(MPI_Request *, MPI_Status *), MPI_Waitall(int, MPI_Request *, MPI_Status *);
int MPI_Waitany(int, MPI_Request *, int *, MPI_Status *);
int MPI_Test(MPI_Request *, int *, MPI_Status *);
int MPI_Testall(int, MPI_Request *, int *, MPI_Status *);
int MPI_Testany(int, MPI_Request *, int *, int *, MPI_Status *);
int MPI_Waitsome(int, MPI_Request *, int *, int *, MPI_Status *);
int MPI_Testsome(int, MPI_Request *, int *, int *, MPI_Status *);
int MPI_Send_init(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
int MPI_Recv_init(void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
int MPI_Start(MPI_Request *), MPI_Startall(int, MPI_Request *);
int MPI_Request_free(MPI_Request *), MPI_Cancel(MPI_Request *);

int MPI_Bcast(void *, int, MPI_Datatype, int, MPI_Comm);
int MPI_Reduce(const void *, void *, int, MPI_Datatype, MPI_Op, int, MPI_Comm);
int MPI_Allreduce(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);
int MPI_Scan(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);
int MPI_Exscan(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);
int MPI_Gather(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm);
int MPI_Scatter(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm);
int MPI_Allgather(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm);
int MPI_Alltoall(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm);
int MPI_Gatherv(const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype,
    int, MPI_Comm);
int MPI_Scatterv(const void *, const int *, const int *, MPI_Datatype, void *, int, MPI_Datatype,
    int, MPI_Comm);
int MPI_Allgatherv(const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype,
    MPI_Comm);
int MPI_Alltoallv(const void *, const int *, const int *, MPI_Datatype, void *, const int *,
    const int *, MPI_Datatype, MPI_Comm);

int MPI_Ibcast(void *, int, MPI_Datatype, int, MPI_Comm, MPI_Request *);
int MPI_Ireduce(const void *, void *, int, MPI_Datatype, MPI_Op, int, MPI_Comm, MPI_Request *);
int MPI_Iallreduce(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Request *);
int MPI_Igather(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm,
    MPI_Request *);
int MPI_Iscatter(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm,
    MPI_Request *);
int MPI_Iallgather(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm,
    MPI_Request *);
int MPI_Ialltoall(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm,
    MPI_Request *);
int MPI_Ialltoallv(const void *, const int *, const int *, MPI_Datatype, void *, const int *,
    const int *, MPI_Datatype, MPI_Comm, MPI_Request *);
int MPI_Ineighbor_alltoall(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm,
    MPI_Request *);
int MPI_Ineighbor_alltoallv(const void *, const int *, const int *, MPI_Datatype, void *,
    const int *, const int *, MPI_Datatype, MPI_Comm, MPI_Request *);
int MPI_Ineighbor_alltoallw(const void *, const int *, const MPI_Aint *, const MPI_Datatype *,
    void *, const int *, const MPI_Aint *, const MPI_Datatype *, MPI_Comm, MPI_Request *);

// What these do is in models/mpi.toml, and needs no types.
int MPI_Ssend_init(...), MPI_Bsend_init(...), MPI_Rsend_init(...), MPI_Buffer_attach(...),
    MPI_Buffer_detach(...), MPI_Ireduce_c(...), MPI_Iallreduce_c(...), MPI_Iscan(...),
    MPI_Iscan_c(...), MPI_Iexscan(...), MPI_Iexscan_c(...), MPI_Ireduce_scatter(...),
    MPI_Ireduce_scatter_c(...), MPI_Ireduce_scatter_block(...), MPI_Ireduce_scatter_block_c(...),
    MPI_Igather_c(...), MPI_Igatherv(...), MPI_Igatherv_c(...), MPI_Iallgather_c(...),
    MPI_Iallgatherv(...), MPI_Iallgatherv_c(...), MPI_Iscatter_c(...), MPI_Iscatterv(...),
    MPI_Iscatterv_c(...), MPI_Ialltoall_c(...), MPI_Ialltoallv_c(...), MPI_Ialltoallw(...),
    MPI_Ialltoallw_c(...), MPI_Ineighbor_allgather(...), MPI_Ineighbor_allgather_c(...),
    MPI_Ineighbor_allgatherv(...), MPI_Ineighbor_allgatherv_c(...), MPI_Ineighbor_alltoall_c(...),
    MPI_Ineighbor_alltoallv_c(...), MPI_Ineighbor_alltoallw_c(...), MPI_Isendrecv(...),
    MPI_Isendrecv_c(...), MPI_Ibcast_c(...), MPI_Imrecv(...), MPI_Imrecv_c(...),
    MPI_Isendrecv_replace(...), MPI_Isendrecv_replace_c(...), MPI_File_iread(...),
    MPI_File_iread_c(...), MPI_File_iread_at(...), MPI_File_iread_at_c(...),
    MPI_File_iread_all(...), MPI_File_iread_all_c(...), MPI_File_iread_at_all(...),
    MPI_File_iread_at_all_c(...), MPI_File_iread_shared(...), MPI_File_iread_shared_c(...),
    MPI_Irecv_c(...), MPI_File_read_all_begin(...), MPI_File_read_all_begin_c(...),
    MPI_File_read_at_all_begin(...), MPI_File_read_at_all_begin_c(...),
    MPI_File_read_ordered_begin(...), MPI_File_read_ordered_begin_c(...),
    MPI_File_read_all_end(...), MPI_File_read_at_all_end(...), MPI_File_read_ordered_end(...),
    MPI_Reduce_init(...), MPI_Reduce_init_c(...), MPI_Allreduce_init(...),
    MPI_Allreduce_init_c(...), MPI_Scan_init(...), MPI_Scan_init_c(...), MPI_Exscan_init(...),
    MPI_Exscan_init_c(...), MPI_Reduce_scatter_init(...), MPI_Reduce_scatter_init_c(...),
    MPI_Reduce_scatter_block_init(...), MPI_Reduce_scatter_block_init_c(...), MPI_Gather_init(...),
    MPI_Gather_init_c(...), MPI_Gatherv_init(...), MPI_Gatherv_init_c(...), MPI_Allgather_init(...),
    MPI_Allgather_init_c(...), MPI_Allgatherv_init(...), MPI_Allgatherv_init_c(...),
    MPI_Scatter_init(...), MPI_Scatter_init_c(...), MPI_Alltoall_init(...),
    MPI_Alltoall_init_c(...), MPI_Neighbor_allgather_init(...), MPI_Neighbor_allgather_init_c(...),
    MPI_Neighbor_allgatherv_init(...), MPI_Neighbor_allgatherv_init_c(...),
    MPI_Neighbor_alltoall_init(...), MPI_Neighbor_alltoall_init_c(...), MPI_Scatterv_init(...),
    MPI_Scatterv_init_c(...), MPI_Alltoallv_init(...), MPI_Alltoallv_init_c(...),
    MPI_Alltoallw_init(...), MPI_Alltoallw_init_c(...), MPI_Neighbor_alltoallv_init(...),
    MPI_Neighbor_alltoallv_init_c(...), MPI_Neighbor_alltoallw_init(...),
    MPI_Neighbor_alltoallw_init_c(...), MPI_Bcast_init(...), MPI_Bcast_init_c(...),
    MPI_Precv_init(...), MPI_Recv_init_c(...), MPI_Win_create_c(...), MPI_Get_c(...),
    MPI_Rget_c(...), MPI_Get_accumulate_c(...), MPI_Rget_accumulate_c(...), MPI_Psend_init(...),
    MPI_File_write(...), MPI_File_write_all(...), MPI_File_write_at(...),
    MPI_File_write_at_all(...), MPI_File_write_shared(...), MPI_File_write_ordered(...),
    MPI_File_iwrite(...), MPI_File_iwrite_all(...), MPI_File_iwrite_at(...),
    MPI_File_iwrite_at_all(...), MPI_File_iwrite_shared(...), MPI_File_write_all_begin(...),
    MPI_File_write_at_all_begin(...), MPI_File_write_ordered_begin(...), MPI_File_read(...),
    MPI_File_read_all(...), MPI_File_read_at(...), MPI_File_read_at_all(...),
    MPI_File_read_shared(...), MPI_File_read_ordered(...), MPI_Mrecv(...), MPI_File_open(...),
    MPI_File_close(...), MPI_File_delete(...), MPI_File_set_view(...), MPI_File_set_size(...),
    MPI_File_get_size(...), MPI_File_seek(...), MPI_File_sync(...), MPI_File_write_all_end(...),
    MPI_File_write_at_all_end(...), MPI_File_write_ordered_end(...), MPI_Win_create(...),
    MPI_Get(...), MPI_Rget(...), MPI_Win_attach(...), MPI_Get_accumulate(...),
    MPI_Rget_accumulate(...), MPI_Fetch_and_op(...), MPI_Compare_and_swap(...), MPI_Put(...),
    MPI_Rput(...), MPI_Accumulate(...), MPI_Raccumulate(...), MPI_Win_allocate(...),
    MPI_Win_allocate_shared(...), MPI_Win_shared_query(...), MPI_Win_create_dynamic(...),
    MPI_Win_free(...), MPI_Win_fence(...), MPI_Win_lock(...), MPI_Win_unlock(...),
    MPI_Win_lock_all(...), MPI_Win_unlock_all(...), MPI_Win_flush(...), MPI_Win_flush_all(...),
    MPI_Win_flush_local(...), MPI_Win_flush_local_all(...), MPI_Win_sync(...), MPI_Win_post(...),
    MPI_Win_start(...), MPI_Win_complete(...), MPI_Win_wait(...), MPI_Win_test(...),
    MPI_Win_detach(...), MPI_Op_create(...), MPI_Comm_create_errhandler(...);
