/* Which kernel the runtime settles on, on a clock that the cases advance themselves. */
#include "mock.h"

enum { LAUNCHES = 2000 };

/* Returns how many launches ran the offered kernel. Each takes so long with the plain one and with it. */
static int run_with(omp2gpu_odds odds, double plain_seconds, double offered_seconds) {
    static omp2gpu_kernel offered;
    int taken = 0;
    offered = offered.name ? offered : (omp2gpu_kernel){mock_kernel.module, "offered", 0};
    mock_open();
    for (int step = 0; step < LAUNCHES; step++) {
        omp2gpu_launch *launch = mock_begin();
        omp2gpu_config config = {.x = 1, .one_block = 1};
        omp2gpu_offer(&offered, odds, config);
        bool is_offered = omp2gpu_choose(launch, &mock_kernel, &config) == &offered;
        CHECK(omp2gpu_acquire(launch));
        mock.seconds += is_offered ? offered_seconds : plain_seconds;
        CHECK(omp2gpu_end(launch));
        taken += is_offered;
    }
    return taken;
}

CASE(a_faster_rival_wins_its_first_match) {
    CHECK(run_with(OMP2GPU_POSSIBLY_FASTER, 2e-3, 1e-3) == LAUNCHES - 3);
}

CASE(a_far_slower_rival_is_tried_once) {
    CHECK(run_with(OMP2GPU_LIKELY_FASTER, 5e-3, 1e-3) == LAUNCHES - 1);
}

CASE(a_sure_choice_has_no_rival) {
    CHECK(run_with(OMP2GPU_SURELY_FASTER, 1e-3, 2e-3) == LAUNCHES);
}

CASE(brief_launches_are_not_compared) {
    CHECK(run_with(OMP2GPU_POSSIBLY_FASTER, 2e-5, 1e-5) == 0);
}

CASE(a_leader_that_slows_down_is_challenged_again) {
    CHECK(run_with(OMP2GPU_POSSIBLY_FASTER, 1e-3, 2e-3) == 1);
    int taken = 0;
    for (int round = 0; round < 8; round++) {
        taken = run_with(OMP2GPU_POSSIBLY_FASTER, 9e-3, 2e-3);
    }
    CHECK(taken == LAUNCHES);
}
