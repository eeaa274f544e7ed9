//! Writes programs from a team, a schedule, a way to the thread's number and an idiom.
//!
//! In a pattern, `$T` is the thread's number, `$R` its row and `$K` the size of a chunk. Each idiom
//! is free of races, and gives one result, under the schedules that it is drawn for.

use crate::support::Random;

pub const PROGRAMS: usize = 40;

/// The statement that prepares a thread's number, and the expression that gives it.
const NUMBERS: &[[&str; 2]] = &[
    ["", "omp_get_thread_num()"],
    ["", "omp_get_thread_num()"],
    ["", "who()"],
    ["", "ids[omp_get_thread_num()]"],
    ["", "ask()"],
    ["int me = omp_get_thread_num();", "me"],
    ["int me = omp_get_thread_num();", "me"],
    ["int me = 0; while (me < who()) me++;", "me"],
    ["int me, *to = &me; *to = who();", "me"],
    ["struct worker self; join(&self, rows);", "self.id"],
    ["struct worker self, *it = &self; join(it, rows);", "it->id"],
    ["int cell[2] = {0, who()};", "cell[1]"],
    ["int *cell = &ids[who()];", "*cell"],
    ["own_id = who();", "own_id"],
];

const STORAGE: &[&str] = &[
    "unsigned slots[MOST] = {0}, rows[MOST * ROW] = {0};",
    "static unsigned slots[MOST], rows[MOST * ROW];",
    "unsigned *slots = calloc(MOST, 4), *rows = calloc(MOST * ROW, 4);",
];

const MERGE_SLOTS: &str = "for (int t = 0; t < MOST; t++) total += slots[t];";
const MERGE_ROWS: &str = "for (int k = 0; k < ROW; k++) { unsigned sum = 0; \
    for (int t = 0; t < MOST; t++) sum += rows[t * ROW + k]; mix(&total, sum); }";
const SHOW_SLOTS: &str = "total += digest_of(slots, MOST);";
const SHOW_ROWS: &str = "total += digest_of(rows, MOST * ROW);";

/// The loop's body, what each thread does after the loop, and what follows the region.
type Idiom = [&'static str; 3];

const FOR_ANY_SCHEDULE: &[Idiom] = &[
    ["a[i] += b[i];", "", ""],
    ["slots[$T] += b[i];", "", MERGE_SLOTS],
    ["$R[b[i] % ROW] += a[i];", "", MERGE_ROWS],
    ["$R[0] = b[i]; $R[1] = i; a[i] = $R[0] * $R[1];", "", ""],
    ["for (int k = 0; k < ROW; k++) $R[k] = b[i] >> k;\na[i] = $R[b[i] % ROW];", "", ""],
    ["own += b[i];", "#pragma omp atomic\ntotal += own;", ""],
    ["if (b[i] > own) own = b[i];", "#pragma omp critical\nif (own > total) total = own;", ""],
    ["own += b[i];", "slots[$T] = own;", MERGE_SLOTS],
    ["own = b[i]; a[i] = own * own;", "", ""],
];

const FOR_FIXED_SCHEDULES: &[Idiom] = &[
    ["a[i] = $T;", "", ""],
    ["a[i] += $T == 1 ? b[i] : 2;", "", ""],
    ["if ($T == 0) a[i] = 0;", "", ""],
    ["a[i] = b[$T];", "", ""],
    ["slots[$T] += b[i];", "", SHOW_SLOTS],
    ["slots[$T]++;", "", "total = slots[0];"],
    ["slots[$T] = b[i];", "", SHOW_SLOTS],
    ["mix(&slots[$T], b[i]);", "", SHOW_SLOTS],
    ["a[i] = slots[$T] += b[i];", "", ""],
    ["if (b[i] > slots[$T]) slots[$T] = b[i];", "", MERGE_SLOTS],
    ["slots[$T] ^= b[i];", "", MERGE_SLOTS],
    ["slots[$T] += b[i];", "", "for (int t = 0; t < MOST; t++) total += t * slots[t];"],
    ["slots[$T] += b[i];", "", "for (int t = 0; t < 2; t++) total += slots[t];"],
    ["$R[b[i] % ROW] += a[i];", "", SHOW_ROWS],
    ["$R[0] = b[i]; a[i] = $R[0] + 1;", "", SHOW_ROWS],
    ["$R[i % 2] = b[i]; a[i] = $R[0] + $R[1];", "", ""],
    ["if (b[i] % 3) $R[0] = b[i];\na[i] = $R[0];", "", ""],
    ["own += b[i];", "slots[$T] = own;", SHOW_SLOTS],
    ["own += b[i];", "#pragma omp atomic\ntotal += own * own;", ""],
    ["own += b[i];", "#pragma omp critical\nif (own > total) total = own;", ""],
    ["own = b[i];", "slots[$T] = own;", SHOW_SLOTS],
    ["a[i] = own++;", "", ""],
    ["a[i] = own; own = b[i];", "", ""],
    ["if (b[i] % 5 == 0) own = i;\na[i] = own;", "", ""],
    ["mix(&own, b[i]);", "slots[$T] = own;", MERGE_SLOTS],
];

const WITHIN_CHUNKS: &[Idiom] = &[
    ["if (i % $K) a[i] += a[i - 1];", "", ""],
    ["a[i / $K] ^= 1u << b[i] % 32;", "", ""],
    ["mix(&a[i - i % $K], b[i]);", "", ""],
    ["a[i / $K] = b[i];", "", ""],
    ["if (i % $K == 0) own = 0;\na[i] = own += b[i];", "", ""],
];

const FOR_ONE_THREAD: &[Idiom] = &[
    ["if (i) a[i] += 3 * a[i - 1];", "", ""],
    ["mix(&a[b[i] % 16], i);", "", ""],
    ["total = total * 3 + b[i];", "", ""],
    ["a[i] = total++;", "", ""],
    ["a[b[i] % 16] = i;", "", ""],
];

const ONE_THREAD: &[&str] =
    &["num_threads(1)", "if (0)", "if (zero)", "num_threads(one)", "if (LENGTH > 5000)"];
const ANY_TEAM: &[&str] =
    &["", "", "", "num_threads(2)", "num_threads(5)", "num_threads(one + 3)", "if (!zero)"];
const STATIC: &[&str] =
    &["", "", "schedule(static)", "schedule(static, $K)", "schedule(static, 1)"];
const DYNAMIC: &[&str] =
    &["schedule(dynamic)", "schedule(dynamic, $K)", "schedule(guided)", "schedule(runtime)"];
const CHUNKED: &[&str] = &["schedule(static, $K)", "schedule(dynamic, $K)"];
const CHUNKS: &[&str] = &["2", "7", "32", "500", "(zero + 16)"];

const UPWARD: &str = "for (int i = 0; i < LENGTH; i++)";
const HEADS: &[&str] = &[
    UPWARD,
    UPWARD,
    "for (int i = LENGTH - 1; i >= 0; i--)",
    "for (int i = 3; i < LENGTH - zero; i += 2)",
    "for (int i = 0; i < 2 + zero; i++)",
];
const HEADS_BY_HAND: &[&str] = &[
    "int team = omp_get_num_threads(), first = $T * LENGTH / team, end = ($T + 1) * LENGTH / team;\n\
     for (int i = first; i < end; i++)",
    "int team = omp_get_num_threads(), first = $T;\nfor (int i = first; i < LENGTH; i += team)",
];

pub fn source(seed: u64) -> String {
    let (mut random, mut calls) = (Random::new(seed), String::new());
    let mut text = include_str!("prelude.c").to_owned();
    for number in 0..PROGRAMS {
        text += &format!("\nstatic void program{number}(void)\n{{\n{}\n}}\n", body(&mut random));
        calls += &format!(
            "reset(); program{number}();\n\
             printf(\"program {number}: %u %u\\n\", total, digest_of(a, LENGTH));\n"
        );
    }
    text + &format!("\nint main(int count, char **words)\n{{\nprepare(count);\n{calls}}}\n")
}

struct Sharing {
    team: &'static str,
    schedule: &'static str,
    head: &'static str,
    idioms: &'static [Idiom],
}

fn sharing(random: &mut Random) -> Sharing {
    let (team, head) = (random.pick(ANY_TEAM), random.pick(HEADS));
    let usual = Sharing { team, schedule: random.pick(STATIC), head, idioms: FOR_FIXED_SCHEDULES };
    match random.below(12) {
        0 => Sharing { team: random.pick(ONE_THREAD), idioms: FOR_ONE_THREAD, ..usual },
        1 => Sharing { schedule: random.pick(CHUNKED), head: UPWARD, idioms: WITHIN_CHUNKS, team },
        2 => Sharing { team: "num_threads(4)", schedule: "", head: UPWARD, idioms: WITHIN_CHUNKS },
        3 | 4 => Sharing { schedule: random.pick(DYNAMIC), idioms: FOR_ANY_SCHEDULE, ..usual },
        5 | 6 => Sharing { idioms: FOR_ANY_SCHEDULE, ..usual },
        7 => {
            let idioms = [FOR_ANY_SCHEDULE, FOR_FIXED_SCHEDULES][random.below(2)];
            Sharing { head: random.pick(HEADS_BY_HAND), idioms, ..usual }
        }
        _ => usual,
    }
}

fn body(random: &mut Random) -> String {
    let Sharing { team, schedule, head, idioms } = sharing(random);
    let [body, own_end, end] = idioms[random.below(idioms.len())];
    let [start, number] = NUMBERS[random.below(NUMBERS.len())];
    let is_by_hand = HEADS_BY_HAND.contains(&head);
    let text = if is_by_hand || !own_end.is_empty() || random.below(2) == 0 {
        let pragma = if is_by_hand { String::new() } else { format!("#pragma omp for {schedule}") };
        format!(
            "#pragma omp parallel {team}\n{{\nunsigned own = 0;\n{start}\n\
             {pragma}\n{head} {{\n{body}\n}}\n{own_end}\n}}\n{end}"
        )
    } else {
        format!(
            "unsigned own = 0;\n#pragma omp parallel for firstprivate(own) {team} {schedule}\n\
             {head} {{\n{start}\n{body}\n}}\n{end}"
        )
    };
    let row = if start.contains("self") { "self.row" } else { "(rows + ROW * $T)" };
    // With no clause, each of four threads gets one chunk.
    let chunk = if schedule.is_empty() { "(LENGTH / 4)" } else { random.pick(CHUNKS) };
    let text = format!("{}\n{text}", random.pick(STORAGE));
    text.replace("$R", row).replace("$T", number).replace("$K", chunk)
}
