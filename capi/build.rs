//! Gives the shared library the name under which `package.sh` installs it.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libtensorkem.so.0");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
