//! The source's modules import one way, and the middle of the compiler names no target.

mod support;

use std::fs;
use std::path::PathBuf;

use support::{files_ending_in, repository};

/// Each module, and those that it may use. None of these stands below it in the list.
const LAYERS: [(&str, &str); 13] = [
    ("source", ""),
    ("diagnostic", "source"),
    ("ir", "source diagnostic"),
    ("front", "source diagnostic ir"),
    ("analysis", "source ir"),
    ("passes", "source ir analysis"),
    ("kernel", "source diagnostic ir analysis passes"),
    ("transfer", "source diagnostic ir analysis kernel"),
    ("back", "source ir front analysis kernel transfer"),
    ("translate", "source diagnostic ir analysis passes kernel transfer back"),
    ("project", "source diagnostic ir front analysis passes kernel back translate"),
    ("report", "source diagnostic front back translate project"),
    ("cli", "source diagnostic front passes back translate project report"),
];

/// The lines of a module, without comments and unit tests, which may parse C.
fn code_of(module: &str) -> Vec<(PathBuf, String)> {
    let folder = repository().join("src").join(module);
    let files = files_ending_in("rs", &repository().join("src")).into_iter();
    let own = files.filter(|it| it.starts_with(&folder) || *it == folder.with_extension("rs"));
    let is_test = |it: &PathBuf| {
        it.strip_prefix(&folder).is_ok_and(|it| it.to_str().unwrap().contains("test"))
    };
    let lines = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code = code.filter(|line| !line.trim_start().starts_with("//"));
        code.map(|line| (path.clone(), line.to_owned())).collect::<Vec<_>>()
    };
    own.filter(|it| !is_test(it)).flat_map(lines).collect()
}

#[test]
fn each_module_uses_only_those_before_it() {
    for (at, (module, allowed)) in LAYERS.iter().enumerate() {
        let allowed: Vec<_> = allowed.split_whitespace().collect();
        assert!(allowed.iter().all(|it| LAYERS[..at].iter().any(|lower| lower.0 == *it)));
        let code = code_of(module);
        assert!(!code.is_empty(), "`{module}` has no code");
        for (path, line) in code {
            for rest in line.split("crate::").skip(1) {
                let used = rest.split(|it: char| !it.is_alphanumeric()).next().unwrap();
                assert!(used == *module || allowed.contains(&used), "{}: {line}", path.display());
            }
        }
    }
}

#[test]
fn analyses_rewrites_and_plans_name_no_target() {
    let code = ["ir", "analysis", "passes", "kernel", "transfer"].into_iter().flat_map(code_of);
    // That file lists the words that the dialects reserve.
    for (path, line) in code.filter(|(path, _)| !path.ends_with("kernel/names.rs")) {
        let line = line.to_lowercase();
        let mut words = line.split(|it: char| !it.is_alphanumeric());
        let is_named = words.any(|it| ["cuda", "hip", "opencl", "sycl"].contains(&it));
        assert!(!is_named, "{}: {line}", path.display());
    }
}
