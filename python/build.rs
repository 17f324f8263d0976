//! Lets macOS's linker leave Python's symbols to the interpreter that loads the module, as Linux's does.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
    println!("cargo::rerun-if-changed=build.rs");
}
