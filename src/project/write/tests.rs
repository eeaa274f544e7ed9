//! Every change is interrupted after each of its steps in turn.

use std::os::unix::fs::{MetadataExt, symlink};

use tempfile::TempDir;
use walkdir::WalkDir;

use super::*;

/// Each entry with its mode, its target if it is a link, and its contents.
type Tree = BTreeMap<PathBuf, (u32, Option<PathBuf>, Option<Vec<u8>>)>;

fn tree(folder: &Path) -> Tree {
    let describe = |entry: walkdir::DirEntry| {
        let (path, mode) = (entry.path(), entry.path().symlink_metadata().unwrap().mode());
        (entry.relative_path().to_owned(), (mode, path.read_link().ok(), fs::read(path).ok()))
    };
    WalkDir::new(folder).into_iter().map(|entry| describe(entry.unwrap())).collect()
}

fn generated(files: &[(&str, &str)]) -> Files {
    files.iter().map(|&(path, text)| (path.into(), Content::Generated(text.into()))).collect()
}

fn manifest_of(files: &Files, in_place: bool) -> Manifest {
    let mut manifest = Manifest::new(in_place);
    manifest.files = files.iter().map(|(path, it)| (path.clone(), it.digest().unwrap())).collect();
    manifest
}

/// Sources of every kind, files that are in the way, and what a conversion makes of them.
fn sources() -> (TempDir, Files) {
    let top = TempDir::new().unwrap();
    let at = |name: &str| top.path().join(name);
    fs::create_dir(at("sub")).unwrap();
    for name in ["plain.c", "sub/read_only.c", "shared", "target", "in_the_way.h"] {
        fs::write(at(name), name).unwrap();
    }
    fs::write(at("equal.h"), "new").unwrap();
    fs::set_permissions(at("sub/read_only.c"), fs::Permissions::from_mode(0o450)).unwrap();
    fs::hard_link(at("shared"), at("hard.c")).unwrap();
    symlink("../target", at("sub/soft.c")).unwrap();
    symlink("nowhere", at("dangling.h")).unwrap();
    let names = ["in_the_way.h", "equal.h", "dangling.h", "sub/new.c", "omp2gpu/core/runtime.c"];
    let mut files = generated(&names.map(|name| (name, "new")));
    for name in ["plain.c", "sub/read_only.c", "hard.c", "sub/soft.c"] {
        files
            .insert(name.into(), Content::Edited { original: at(name), bytes: "converted".into() });
    }
    (top, files)
}

/// Returns whether `limit` left nothing out.
fn take_up_to(limit: usize, steps: Result<Vec<Step>>, folder: &Path) -> bool {
    let steps = steps.unwrap();
    steps::take_all(&steps[..limit.min(steps.len())], folder).unwrap();
    limit >= steps.len()
}

#[track_caller]
fn assert_undone(folder: &Path, before: &Tree) {
    let outcome = undo(folder, false);
    assert!(matches!(outcome, Ok(_) | Err(Error::NothingToUndo(_))), "{outcome:?}");
    assert_eq!(tree(folder), *before);
    let inode = |name| folder.join(name).metadata().unwrap().ino();
    assert_eq!(inode("hard.c"), inode("shared"));
}

#[test]
fn a_conversion_in_place_is_undone_from_any_step() {
    let (top, files) = sources();
    let (folder, manifest, before) = (top.path(), manifest_of(&files, true), tree(top.path()));
    assert!(matches!(plan_write(&files, &manifest, folder, false), Err(Error::Conflicts(_))));
    for limit in 0.. {
        let is_whole = take_up_to(limit, plan_write(&files, &manifest, folder, true), folder);
        assert!(!is_whole || fs::read(folder.join("hard.c")).unwrap() == b"converted");
        assert_eq!(fs::read(folder.join("shared")).unwrap(), b"shared");
        assert_undone(folder, &before);
        if is_whole {
            break;
        }
    }
}

#[test]
fn an_undoing_is_finished_from_any_step() {
    let (top, files) = sources();
    let (folder, manifest, before) = (top.path(), manifest_of(&files, true), tree(top.path()));
    for limit in 0.. {
        take_up_to(usize::MAX, plan_write(&files, &manifest, folder, true), folder);
        let written = Manifest::load(folder).unwrap().unwrap();
        let is_whole = take_up_to(limit, plan_undo(&written, folder, false), folder);
        assert_undone(folder, &before);
        if is_whole {
            break;
        }
    }
}

#[test]
fn a_missing_original_stops_the_undoing_before_any_change() {
    let (top, files) = sources();
    let folder = top.path();
    take_up_to(usize::MAX, plan_write(&files, &manifest_of(&files, true), folder, true), folder);
    fs::remove_file(folder.join(backup_of("sub/soft.c".as_ref()))).unwrap();
    let before = tree(folder);
    assert!(matches!(undo(folder, true), Err(Error::Invalid { .. })));
    assert_eq!(tree(folder), before);
}

/// The inputs may have changed once more by the time of the rerun.
#[test]
fn an_update_is_rerun_from_any_step() {
    let versions = [
        generated(&[("a.c", "1"), ("same.c", "s"), ("gone/b.c", "1"), ("back.c", "1")]),
        generated(&[("a.c", "2"), ("same.c", "s"), ("brief/c.c", "2")]),
        generated(&[("a.c", "3"), ("same.c", "s"), ("back.c", "3")]),
    ];
    let update = |folder: &TempDir, version: usize, limit| {
        let files = &versions[version];
        let steps = plan_write(files, &manifest_of(files, false), folder.path(), false);
        take_up_to(limit, steps, folder.path())
    };
    let [wanted, got] = [(); 2].map(|()| TempDir::new().unwrap());
    update(&wanted, 2, usize::MAX);
    for limit in 0.. {
        update(&got, 0, usize::MAX);
        let is_whole = update(&got, 1, limit);
        update(&got, 2, usize::MAX);
        assert_eq!(tree(got.path()), tree(wanted.path()), "after {limit} steps");
        if is_whole {
            break;
        }
    }
}
