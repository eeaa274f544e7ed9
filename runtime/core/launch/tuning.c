/* Chooses among the kernels that a launcher offers, and among grids for the winner, by timing real
 * launches. No launch is made only to be timed.
 *
 * Each loop has a contest for each class of sizes. The cost model's choice leads at first, and meets
 * the rivals one by one. A match is four launches: leader, rival, rival, leader. That order cancels a
 * trend in the work, and data that alternates. A lost match is followed by a pause so long that the
 * loss is a small share of it. After the last, the leader of several kernels is timed ever more
 * rarely, and the contest starts again if it has slowed down, as on other data of the same size.
 *
 * SPDX-License-Identifier: 0BSD
 */
#include "tuning.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../base/cache.h"
#include "../base/settings.h"
#include "../coherence/copy.h"
#include "../coherence/profile.h"
#include "../coherence/staging.h"
#include "model.h"
#include "startup.h"

enum { MOST_OFFERS = 8, CONTEST_SLOTS = 2048, MATCH = 4, LONGEST_PAUSE = 64, CHECK_GROWTH = 8 };

/* The launches before a match with a kernel that may be faster, with another grid, and with a kernel
 * that is likely to be slower, perhaps by several times. */
enum { BEFORE_HOPEFUL = 2, BEFORE_VARIATION = 8, BEFORE_OUTSIDER = 48 };

/* A launch and a wait take a third of this, so a shorter kernel shows no difference. */
static const double least_seconds = 30e-6, seconds_per_wait = 15e-6;
/* Shares of the leader's time. A rival wins below the first if it is faster in each launch, wins below
 * the second anyway, and gives up above the third. */
static const double narrow_share = 0.97, clear_share = 0.88, hopeless_share = 1.15;
/* Timing the same launch twice gives about this difference. */
static const double noise_seconds = 1.5e-6;
/* A loop with one kernel and fewer operations is taken to be that short. */
static const double least_work = 2e7;
static const double tolerated_loss = 0.04, slowdown_to_reopen = 1.5;

typedef struct {
    omp2gpu_kernel *kernel;
    omp2gpu_odds odds;
    omp2gpu_config config;
} offer;

typedef struct {
    int offer, variations;
} candidate;

/* What later runs start from. The rivals are numbered as in `is_rival`. */
typedef struct {
    uint64_t key;
    candidate leader;
    int next_rival;
    float seconds;
} standing;

typedef struct {
    standing standing;
    long launches, next_timed;
    /* The match: whether there is a rival, and the launches that have been timed. */
    bool has_rival;
    candidate rival;
    int played;
    double times[MATCH];
    /* For the profile. */
    omp2gpu_site site;
    const char *winner;
} contest;

/* The first is the plain kernel. Those before `first_open` are surely slower than it. */
static struct {
    offer at[MOST_OFFERS];
    int count, first_open, favourite;
} offers = {.count = 1};

static contest *slots[CONTEST_SLOTS];
static OMP2GPU_LIST(contest *) contests;
static bool has_news;

static struct {
    unsigned long launch;
    /* Null unless that launch is timed. */
    contest *contest;
    candidate candidate;
    double start;
} current;

/* ---- The table of contests, and its file ---- */

/* Null once there are too many. */
static contest *contest_for(uint64_t key, candidate favourite) {
    size_t index = (size_t)(key >> 32) % CONTEST_SLOTS;
    for (; slots[index]; index = (index + 1) % CONTEST_SLOTS) {
        if (slots[index]->standing.key == key) {
            return slots[index];
        }
    }
    if (contests.count >= CONTEST_SLOTS / 2) {
        return NULL;
    }
    slots[index] = omp2gpu_new(sizeof(contest));
    /* A loop's first launch finds the caches cold. */
    *slots[index] = (contest){.standing = {.key = key, .leader = favourite}, .next_timed = 2};
    OMP2GPU_PUSH(contests, slots[index]);
    return slots[index];
}

static void append(omp2gpu_bytes *bytes, const void *data, size_t count) {
    OMP2GPU_RESERVE(*bytes, bytes->count + count);
    memcpy(bytes->at + bytes->count, data, count);
    bytes->count += count;
}

/* A program has one file for each device. That starts with its `build`, so a new one replaces it. */
static struct {
    omp2gpu_bytes key;
    long build[3];
} file;

static bool name_file(void) {
    char path[PATH_MAX];
    struct stat status;
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    if (!omp2gpu_settings()->cache_folder || length <= 0 || stat("/proc/self/exe", &status) != 0) {
        return false;
    }
    append(&file.key, "choices 1", sizeof "choices 1");
    append(&file.key, omp2gpu_facts.name, strlen(omp2gpu_facts.name) + 1);
    append(&file.key, path, (size_t)length);
    memcpy(file.build, (long[]){status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
           sizeof file.build);
    return true;
}

static void load_once(void) {
    static bool is_loaded;
    omp2gpu_bytes stored = {0};
    bool is_current = !is_loaded && name_file() &&
                      omp2gpu_cache_load(omp2gpu_settings()->cache_folder, &file.key, &stored) &&
                      stored.count >= sizeof file.build &&
                      memcmp(stored.at, file.build, sizeof file.build) == 0;
    for (size_t at = sizeof file.build; is_current && at + sizeof(standing) <= stored.count;
         at += sizeof(standing)) {
        standing old;
        memcpy(&old, stored.at + at, sizeof old);
        contest *each = contest_for(old.key, old.leader);
        if (each) {
            each->standing = old;
        }
    }
    is_loaded = true;
    omp2gpu_delete(stored.at);
}

void omp2gpu_tuning_save(void) {
    if (!has_news || !file.key.count) {
        return;
    }
    omp2gpu_lock();
    omp2gpu_bytes stored = {0};
    append(&stored, file.build, sizeof file.build);
    OMP2GPU_EACH(each, contests) {
        if ((*each)->standing.seconds >= least_seconds) {
            append(&stored, &(*each)->standing, sizeof(standing));
        }
    }
    omp2gpu_cache_store(omp2gpu_settings()->cache_folder, &file.key, &stored);
    omp2gpu_delete(stored.at);
    has_news = false;
    omp2gpu_unlock();
}

/* ---- Choosing ---- */

void omp2gpu_offer(omp2gpu_kernel *kernel, omp2gpu_odds odds, omp2gpu_config config) {
    if (offers.count < MOST_OFFERS) {
        offers.first_open = odds == OMP2GPU_SURELY_FASTER ? offers.count : offers.first_open;
        offers.favourite = odds == OMP2GPU_POSSIBLY_FASTER ? offers.favourite : offers.count;
        offers.at[offers.count++] = (offer){kernel, odds, config};
    }
}

static bool is_open(int index) { return index >= offers.first_open && index < offers.count; }

static omp2gpu_config config_of(candidate which) {
    omp2gpu_config config = offers.at[which.offer].config;
    config.variations = which.variations;
    return config;
}

/* Rivals come in four rounds: the kernels that may be faster than the favourite, other grids, the kernels
 * that are likely to be slower, and other grids again if one of those has won. */
static bool is_rival(candidate leader, int number, candidate *rival) {
    int half = offers.count + OMP2GPU_VARIATIONS, index = number % half;
    bool is_late = number >= half;
    if (index < offers.count) {
        /* The best number of lanes follows from the data, so another kernel starts from it. */
        int lanes = OMP2GPU_FEWER_LANES | OMP2GPU_MORE_LANES | OMP2GPU_FURTHER_LANES;
        *rival = (candidate){index, index == leader.offer ? 0 : leader.variations & lanes};
        return is_late == (index < offers.favourite) && is_open(index) &&
               (index != leader.offer || leader.variations);
    }
    int variation = 1 << (index - offers.count);
    *rival = (candidate){leader.offer, leader.variations | variation};
    return is_late == (leader.offer < offers.favourite) &&
           omp2gpu_grid_varies(offers.at[leader.offer].kernel, config_of(leader), variation);
}

/* Finds the first rival from `*number` on that differs from the leader. */
static bool find_rival(candidate leader, int *number, candidate *rival) {
    for (; *number >= 0 && *number < 2 * (offers.count + OMP2GPU_VARIATIONS); ++*number) {
        if (is_rival(leader, *number, rival)) {
            return true;
        }
    }
    return false;
}

/* The cost model's choice is number 0, and its rivals follow. Beyond them it is that choice again. */
static candidate pinned(candidate favourite, long wanted) {
    candidate found = favourite;
    for (int number = 0; wanted > 0; wanted--, number++) {
        if (!find_rival(favourite, &number, &found)) {
            return favourite;
        }
    }
    return found;
}

static uint64_t with_text(uint64_t hash, const char *text) {
    return omp2gpu_hash(hash, text, strlen(text));
}

/* Sizes have two classes for each doubling. */
static uint64_t key_for(const omp2gpu_launch *launch) {
    const offer *favourite = &offers.at[offers.favourite];
    const omp2gpu_config *config = &favourite->config;
    double sizes[] = {launch->work, (double)config->x, (double)config->y, (double)config->z, config->lanes};
    uint64_t key = with_text(with_text(OMP2GPU_HASH_SEED, favourite->kernel->module->file),
                             favourite->kernel->name);
    key ^= (uint64_t)(offers.count * MOST_OFFERS + offers.first_open);
    for (size_t index = 0; index < OMP2GPU_COUNT(sizes); index++) {
        uint64_t bits;
        memcpy(&bits, &sizes[index], sizeof bits);
        key = (key ^ key >> 32 ^ bits >> 51) * 0x9e3779b97f4a7c15u;
    }
    return key;
}

static candidate by_contest(omp2gpu_launch *launch, candidate favourite) {
    bool has_one_kernel = offers.count - offers.first_open == 1;
    if (has_one_kernel && launch->work < least_work) {
        return favourite;
    }
    load_once();
    contest *own = contest_for(key_for(launch), favourite);
    if (!own || !is_open(own->standing.leader.offer)) {
        return favourite;
    }
    candidate leader = own->standing.leader, rival = leader;
    own->site = launch->loop->site;
    own->winner = offers.at[leader.offer].kernel->name;
    if (++own->launches < own->next_timed) {
        return leader;
    }
    own->has_rival = find_rival(leader, &own->standing.next_rival, &rival);
    own->played = own->has_rival ? own->played : 0;
    long earliest = rival.offer > favourite.offer ? BEFORE_HOPEFUL : BEFORE_OUTSIDER;
    earliest = rival.offer == leader.offer ? BEFORE_VARIATION : earliest;
    if (own->has_rival ? own->launches < earliest : has_one_kernel) {
        own->next_timed = own->has_rival ? earliest : LONG_MAX;
        return leader;
    }
    current.contest = own;
    return current.candidate = own->played == 1 || own->played == 2 ? rival : leader;
}

static candidate choose(omp2gpu_launch *launch) {
    candidate favourite = {offers.favourite, 0};
    const omp2gpu_environment *settings = omp2gpu_settings();
    /* A launch that chooses for each thread of a team would time them all together. */
    bool is_first = current.launch != launch->serial;
    current = (__typeof__(current)){.launch = launch->serial};
    if (launch->declined || settings->is_plain || omp2gpu_await_device()) {
        return favourite;
    }
    if (settings->pinned_choice >= 0) {
        return pinned(favourite, settings->pinned_choice);
    }
    bool is_timed = is_first && omp2gpu_facts.is_gpu && !omp2gpu_verify_request()->file;
    return is_timed ? by_contest(launch, favourite) : favourite;
}

omp2gpu_kernel *omp2gpu_choose(omp2gpu_launch *launch, omp2gpu_kernel *plain, omp2gpu_config *config) {
    offers.at[0] = (offer){.kernel = plain, .config = *config};
    candidate chosen = choose(launch);
    *config = config_of(chosen);
    offers.first_open = offers.favourite = 0;
    offers.count = 1;
    return offers.at[chosen.offer].kernel;
}

omp2gpu_grid omp2gpu_best_grid(omp2gpu_launch *launch, omp2gpu_kernel *kernel, omp2gpu_config config) {
    omp2gpu_choose(launch, kernel, &config);
    return omp2gpu_grid_for(launch, kernel, config);
}

/* ---- Timing ---- */

static double least(double a, double b) { return a < b ? a : b; }

static void end_match(contest *own, double loss) {
    double pause = (loss + own->played * seconds_per_wait) / (tolerated_loss * own->standing.seconds);
    own->next_timed = own->launches + (long)least(pause, LONGEST_PAUSE);
    own->standing.next_rival++;
    own->played = 0;
    has_news = true;
}

/* One slow launch of the leader's proves nothing, so the best times count too. */
static void judge(contest *own, candidate rival) {
    const double *times = own->times;
    double leader_sum = times[0] + times[3], rival_sum = times[1] + times[2];
    double best = least(times[0], times[3]), gained = (leader_sum - rival_sum) / 2 - noise_seconds;
    double share = times[1] < best && times[2] < best ? narrow_share : clear_share;
    bool wins = least(times[1], times[2]) < best && gained > (1 - share) * leader_sum / 2;
    own->standing.leader = wins ? rival : own->standing.leader;
    own->standing.seconds = (float)((wins ? rival_sum : leader_sum) / 2);
    end_match(own, wins ? 0 : rival_sum - leader_sum);
}

static void record(contest *own, double seconds) {
    standing *now = &own->standing;
    if (own->played == 0 && (!own->has_rival || seconds < least_seconds)) {
        bool has_slowed = !own->has_rival && seconds > slowdown_to_reopen * now->seconds + least_seconds;
        now->next_rival = has_slowed ? 0 : now->next_rival;
        now->seconds = (float)seconds;
        own->next_timed = has_slowed ? 0 : own->launches * CHECK_GROWTH;
        return;
    }
    own->times[own->played++] = seconds;
    if (own->played == 1) {
        now->seconds = (float)seconds;
    } else if (own->played == 2 && seconds > hopeless_share * own->times[0]) {
        end_match(own, seconds - own->times[0]);
    } else if (own->played == 2) {
        own->rival = current.candidate;
    } else if (own->played == MATCH) {
        judge(own, own->rival);
    }
}

static bool is_timed(const omp2gpu_launch *launch) {
    return current.contest && current.launch == launch->serial;
}

void omp2gpu_tuning_begin_run(omp2gpu_launch *launch) {
    if (is_timed(launch)) {
        /* Uploads are waited for too. */
        omp2gpu_device_is_busy = true;
        omp2gpu_await_kernels(launch->loop->site);
        current.start = omp2gpu_seconds();
    }
}

void omp2gpu_tuning_end_run(omp2gpu_launch *launch) {
    if (is_timed(launch)) {
        omp2gpu_await_kernels(launch->loop->site);
        record(current.contest, omp2gpu_seconds() - current.start);
    }
}

void omp2gpu_tuning_write_profile(void) {
    static const char *const words[OMP2GPU_VARIATIONS] = {
        "fewer lanes", "more lanes", "more blocks", "fewer blocks", "small blocks", "narrow blocks",
        "lanes changed twice"};
    bool has_heading = false;
    OMP2GPU_EACH(each, contests) {
        const contest *own = *each;
        if (!own->winner || own->standing.seconds < least_seconds) {
            continue;
        }
        if (!has_heading) {
            fprintf(stderr, "\n%12s %12s  %s\n", "launch ms", "launches", "loop, and the fastest kernel");
        }
        has_heading = true;
        fprintf(stderr, "%12.3f %12ld  %s:%d, %s", 1e3 * own->standing.seconds, own->launches,
                own->site.file, omp2gpu_original(own->site).line, own->winner);
        for (int bit = 0; bit < OMP2GPU_VARIATIONS; bit++) {
            if (own->standing.leader.variations >> bit & 1) {
                fprintf(stderr, ", %s", words[bit]);
            }
        }
        fputc('\n', stderr);
    }
}
