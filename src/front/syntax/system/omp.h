// <omp.h>
typedef struct { int word; } __omp2gpu_lock_of_gcc;
typedef struct { long word; } __omp2gpu_lock_of_clang;
typedef __omp_lock_t omp_lock_t;
typedef __omp_nest_lock_t omp_nest_lock_t;
typedef __omp_depend_t omp_depend_t;
typedef unsigned omp_sched_t, omp_proc_bind_t, omp_sync_hint_t, omp_lock_hint_t;
typedef unsigned long omp_allocator_handle_t, omp_event_handle_t;

int omp_get_thread_num(void), omp_get_num_threads(void), omp_get_max_threads(void);
int omp_get_num_procs(void), omp_get_thread_limit(void), omp_in_parallel(void), omp_in_final(void);
int omp_get_dynamic(void), omp_get_nested(void), omp_get_cancellation(void);
int omp_get_level(void), omp_get_active_level(void), omp_get_max_active_levels(void);
int omp_get_ancestor_thread_num(int), omp_get_team_size(int), omp_get_max_task_priority(void);
int omp_get_num_places(void), omp_get_place_num(void), omp_get_place_num_procs(int);
void omp_set_num_threads(int), omp_set_dynamic(int), omp_set_nested(int);
void omp_set_max_active_levels(int), omp_fulfill_event(omp_event_handle_t);
void omp_set_schedule(omp_sched_t, int), omp_get_schedule(omp_sched_t *, int *);
omp_proc_bind_t omp_get_proc_bind(void);
double omp_get_wtime(void), omp_get_wtick(void);

void omp_init_lock(omp_lock_t *), omp_init_lock_with_hint(omp_lock_t *, omp_sync_hint_t);
void omp_destroy_lock(omp_lock_t *), omp_set_lock(omp_lock_t *), omp_unset_lock(omp_lock_t *);
void omp_init_nest_lock(omp_nest_lock_t *), omp_destroy_nest_lock(omp_nest_lock_t *);
void omp_set_nest_lock(omp_nest_lock_t *), omp_unset_nest_lock(omp_nest_lock_t *);
int omp_test_lock(omp_lock_t *), omp_test_nest_lock(omp_nest_lock_t *);

int omp_get_num_devices(void), omp_get_default_device(void), omp_get_device_num(void);
int omp_is_initial_device(void), omp_get_initial_device(void);
int omp_get_num_teams(void), omp_get_team_num(void), omp_get_max_teams(void);
void omp_set_default_device(int), omp_set_num_teams(int);
void *omp_target_alloc(size_t, int), omp_target_free(void *, int);
int omp_target_is_present(const void *, int);
int omp_target_memcpy(void *, const void *, size_t, size_t, size_t, int, int);
void *omp_alloc(size_t, omp_allocator_handle_t), omp_free(void *, omp_allocator_handle_t);
