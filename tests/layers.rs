//! The folders show the architecture: each imports only from those below it.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up. The folders of one row do not import each other.
const DEVICE: [&[&str]; 7] =
    [&["arch"], &["codec"], &["math"], &["hash", "ntt", "ring"], &["kem", "products"], &["probes"], &["modules"]];

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then_some(path)),
    }
}

/// The imports in the `source` of `layer` that do not go down. A name that is no layer's is one of them.
fn upward<'a>(rows: &[&[&str]], layer: &str, source: &'a str) -> Vec<&'a str> {
    let row = |name: &str| rows.iter().position(|row| row.contains(&name));
    let own = row(layer).unwrap_or_else(|| panic!("{layer} is in no row"));
    let name = |rest: &'a str| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let imported = source.split("crate::").skip(1).map(name);
    let escapes = source.matches("super::super");
    imported.filter(|&name| name != layer && row(name).is_none_or(|theirs| theirs >= own)).chain(escapes).collect()
}

#[test]
fn no_layer_of_the_kernels_imports_from_one_above_it() {
    let root = Path::new(tensorkem_device::modules::SOURCE);
    let files = sources(root.into());
    assert!(files.len() > 100);
    for file in files.iter().filter(|file| !file.ends_with("lib.rs")) {
        let layer = file.strip_prefix(root).unwrap().with_extension("");
        let (layer, source) = (layer.iter().next().unwrap().to_str().unwrap(), fs::read_to_string(file).unwrap());
        assert_eq!(upward(&DEVICE, layer, &source), [""; 0], "{}", file.display());
    }
}

#[test]
fn an_import_from_above_or_from_beside_is_found() {
    let source =
        "use crate::arch::lane; use crate::ring::each; use crate::ntt::Slots; use crate::kem::lwr; use crate::{kem};";
    assert_eq!(upward(&DEVICE, "ring", source), ["ntt", "kem", ""]);
}
