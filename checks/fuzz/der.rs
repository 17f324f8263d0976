//! Key files in DER.

use tensorkem::Error;
use tensorkem::key_files::Encoding::Der;

use crate::choices::Choices;
use crate::chopped::Cuts;
use crate::keys::{Opinion, Wanted, assert_agree};

/// Keys come back, and a file that ends within one blames that one. Any bytes, cut in any way, are read as the twin
/// reads them.
pub fn check(bytes: &[u8]) {
    let choices = &mut Choices(bytes);
    let (wanted, cuts) = (Wanted::any(choices), Cuts::any(choices));
    let keys = wanted.any_keys(Der, choices);
    let file =
        keys.iter().map(|key| &key.file[..]).collect::<Vec<_>>().join(choices.one_of(["", "\n", "\r\n"]).as_bytes());
    assert_eq!(wanted.read(Der, &file, &cuts), Ok(keys.iter().map(|key| key.bytes.clone()).collect()));

    let last = keys.len() - 1;
    let short = wanted.read(Der, &file[..file.len() - 1 - choices.below(keys[last].file.len() - 1)], &cuts);
    assert!(matches!(short, Err(Error::KeyFile { index, .. }) if index == last), "{short:?}");

    for file in [&choices.damage(&file, &[b"\x30", b"\x81", b"\x82", b"\x05\0", b"\xa0\0", b"\n"]), bytes] {
        assert_agree(wanted.read(Der, file, &cuts), twin(wanted, file));
    }
}

fn twin(wanted: Wanted, mut file: &[u8]) -> Option<Vec<Opinion>> {
    let mut opinions = Vec::new();
    while !file.trim_ascii_start().is_empty() {
        file = file.trim_ascii_start();
        opinions.push(wanted.take_key(&mut file)?);
    }
    Some(opinions)
}
