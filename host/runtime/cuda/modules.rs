//! The kernels' PTX, which `build.rs` has compressed.

/// The name and the Zstandard frame of every module.
pub const MODULES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// The text of a module, if this build has it.
pub fn ptx(name: &str) -> Option<String> {
    let &(_, frame) = MODULES.iter().find(|(known, _)| *known == name)?;
    let text = zstd::decode_all(frame).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    Some(text.expect("`build.rs` compressed a text"))
}
