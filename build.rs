//! With the `cuda` feature, compiles `device/` to PTX with rustc's own NVPTX back end: the modules that `device/lib.rs`
//! names. Needs `rust-src`, and no CUDA compiler. The packaged crate has them ready, in `ptx/`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::SystemTime;
use std::{env, fs, thread};

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const DEVICE_ROOT: &str = "device/lib.rs";

/// Where `./dev package` puts the modules.
const PACKAGED: &str = "ptx";

/// Kernels that only the tests launch, left out of the library.
const TEST_MODULE: &str = "probes";

/// rustc does not mark inline assembly convergent, so these passes would copy a barrier or an `mma.sync` into both
/// sides of a divergent branch.
const KEEP_WARPS_CONVERGED: [&str; 3] = [
    "-Zmir-enable-passes=-JumpThreading",
    "-Cllvm-args=-jump-threading-threshold=0",
    "-Cllvm-args=-simplifycfg-max-small-block-size=0",
];

/// An array stays in registers only while every index into it is a constant. So every call is inlined and every loop
/// of constant length is unrolled in full; no other loop is unrolled at all.
const KEEP_ARRAYS_IN_REGISTERS: [&str; 4] = [
    "-Cllvm-args=-inline-threshold=1000000",
    "-Cllvm-args=-unroll-threshold=1000000",
    "-Cllvm-args=-unroll-runtime=false",
    "-Cllvm-args=-unroll-allow-partial=false",
];

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_CUDA").is_some()
        && let Err(error) = list_modules()
    {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Writes the table of modules that the runtime includes.
fn list_modules() -> Result {
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Err("tensorkem's `cuda` feature is for Linux only: build without it to use the CPU".into());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let files = if Path::new(DEVICE_ROOT).exists() { build_modules(&out)? } else { packaged_modules()? };
    let row = |path: &PathBuf| {
        let module = path.file_stem().unwrap_or_default();
        let condition = if module == TEST_MODULE { "#[cfg(test)] " } else { "" };
        format!("{condition}({module:?}, include_str!({path:?})),\n")
    };
    Ok(fs::write(out.join("modules.rs"), format!("&[\n{}]", files.iter().map(row).collect::<String>()))?)
}

fn packaged_modules() -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(env::current_dir()?.join(PACKAGED))
        .map_err(|_| "this archive of tensorkem has no kernels: make it with `./dev package`, not `cargo package`")?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

fn build_modules(out: &Path) -> Result<Vec<PathBuf>> {
    println!("cargo::rerun-if-changed=device");
    println!("cargo::rerun-if-env-changed=RUST_SRC_PATH");
    let compiler = Compiler::pinned(out.to_owned())?;
    compiler.build_sysroot()?;

    let modules = find_modules()?;
    let stale: Vec<_> = modules.iter().filter(|(module, _)| !compiler.is_fresh(module)).collect();
    let jobs: usize = env::var("NUM_JOBS")?.parse()?;
    let build = |(module, family): &(&String, &Option<String>)| compiler.build_module(module, family.as_deref());
    thread::scope(|scope| {
        let workers: Vec<_> = stale
            .chunks(stale.len().div_ceil(jobs).max(1))
            .map(|share| scope.spawn(|| share.iter().try_for_each(build)))
            .collect();
        workers.into_iter().try_for_each(|worker| worker.join().map_err(|_| "a kernel build panicked")?)
    })?;
    Ok(modules.keys().map(|module| compiler.ptx(module)).collect())
}

/// Each module's name and, if it is a parameter set's, the family.
fn find_modules() -> Result<BTreeMap<String, Option<String>>> {
    let quoted_after = |text: &str, lead: &str| -> Vec<String> {
        text.split(&format!("{lead}\"")).skip(1).filter_map(|rest| rest.split('"').next()).map(str::to_owned).collect()
    };
    let root = fs::read_to_string(DEVICE_ROOT)?;
    let mut modules: BTreeMap<_, _> =
        quoted_after(&root, "ptx_module = ").into_iter().map(|module| (module, None)).collect();
    for family in quoted_after(&root, "ptx_family = ") {
        let source = fs::read_to_string(format!("device/{family}/mod.rs"))?;
        let table = source.split_once("\nparameter_sets! {").and_then(|(_, rest)| rest.split_once("\n}"));
        let (table, _) = table.ok_or_else(|| format!("device/{family}/mod.rs has no `parameter_sets!`"))?;
        let rows = table.lines().filter(|line| !line.trim_start().starts_with("//"));
        modules.extend(rows.flat_map(|row| quoted_after(row, " = ")).map(|set| (set, Some(family.clone()))));
    }
    Ok(modules)
}

/// The rustc that `rust-toolchain.toml` pins. The kernels' correctness depends on its flags, so no other will do.
struct Compiler {
    version: String,
    rustc: PathBuf,
    out: PathBuf,
}

impl Compiler {
    fn pinned(out: PathBuf) -> Result<Self> {
        let toolchain = fs::read_to_string("rust-toolchain.toml")?;
        let version = toolchain.split('"').nth(1).ok_or("rust-toolchain.toml names no channel")?.to_owned();
        let mut rustc = env::var("RUSTC")?;
        if !run(Command::new(&rustc).arg("--version"))?.starts_with(&format!("rustc {version} ")) {
            rustc = run(Command::new("rustup").args(["which", "rustc", "--toolchain", &version])).map_err(|_| {
                format!("the kernels need Rust {version}: run `rustup toolchain install {version} -c rust-src`")
            })?;
        }
        Ok(Self { version, rustc: rustc.into(), out })
    }

    /// Compiles `core` for the GPU, once.
    fn build_sysroot(&self) -> Result {
        let lib = self.sysroot().join("lib/rustlib/nvptx64-nvidia-cuda/lib");
        if lib.join("libcompiler_builtins.rlib").exists() {
            return Ok(());
        }
        fs::create_dir_all(&lib)?;
        // The kernels need no soft-float or wide-integer routines, so an empty crate stands in.
        let builtins = self.out.join("builtins.rs");
        fs::write(&builtins, "#![feature(compiler_builtins)] #![compiler_builtins] #![no_std]")?;
        for (name, source) in [("core", self.core_source()?), ("compiler_builtins", builtins)] {
            run(self
                .for_gpu(&mut Command::new(&self.rustc))
                .args(["--crate-type=rlib", "--cap-lints=allow", "--crate-name", name, "--out-dir"])
                .args([&lib, &source]))?;
        }
        Ok(())
    }

    fn core_source(&self) -> Result<PathBuf> {
        let own =
            Path::new(&run(Command::new(&self.rustc).arg("--print=sysroot"))?).join("lib/rustlib/src/rust/library");
        // The toolchain's own comes first: an editor may have set the variable for another version.
        let library = env::var_os("RUST_SRC_PATH").filter(|_| !own.exists()).map_or(own, PathBuf::from);
        let source = library.join("core/src/lib.rs");
        if !source.exists() {
            let (source, version) = (source.display(), &self.version);
            return Err(format!(
                "the kernels need rust-src, and {source} is missing: \
                 run `rustup component add rust-src --toolchain {version}`, or `eval \"$(./dev env)\"`"
            )
            .into());
        }
        Ok(source)
    }

    /// Whether the module's PTX is newer than this script and every source that went into it.
    fn is_fresh(&self, module: &str) -> bool {
        let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
        let (Some(built), Ok(rules)) = (modified(&self.ptx(module)), fs::read_to_string(self.output(module, "d")))
        else {
            return false;
        };
        let sources = rules.lines().filter_map(|line| line.strip_suffix(':'));
        sources
            .chain(["build.rs", "rust-toolchain.toml"])
            .all(|source| modified(Path::new(source)).is_some_and(|changed| changed < built))
    }

    fn build_module(&self, module: &str, family: Option<&str>) -> Result {
        let started = SystemTime::now();
        // Under `cargo clippy` the wrapper is clippy, which thus also sees the code that only the GPU compiles.
        let mut command = Command::new(&self.rustc);
        if let Some(wrapper) = env::var_os("RUSTC_WORKSPACE_WRAPPER").filter(|wrapper| !wrapper.is_empty()) {
            command = Command::new(wrapper);
            command.arg(&self.rustc);
        }
        // A static library under fat LTO is one whole module, so its assembly needs no linker.
        run(self
            .for_gpu(&mut command)
            .args(KEEP_ARRAYS_IN_REGISTERS)
            .args(["--crate-type=staticlib", "-Clto=fat", "--emit=asm,dep-info", "--crate-name", &crate_name(module)])
            .args(family.map(|family| format!("--cfg=ptx_family={family:?}")))
            .args(["--cfg", &format!("ptx_module={module:?}"), DEVICE_ROOT, "--out-dir"])
            .arg(&self.out))?;
        let ptx = fs::read_to_string(self.output(module, "s"))?;
        if let Some(call) = ptx.lines().find(|line| line.starts_with(".extern .func")) {
            return Err(format!("module {module} calls a function that no GPU has (`==` on arrays?): {call}").into());
        }
        let path = self.ptx(module);
        fs::write(&path, hoist_launch_bounds(&ptx)?)?;
        // A source that was saved during the compile must count as newer.
        Ok(fs::File::options().write(true).open(path)?.set_modified(started)?)
    }

    fn for_gpu<'a>(&self, rustc: &'a mut Command) -> &'a mut Command {
        rustc
            .env("RUSTC_BOOTSTRAP", "1")
            .args(["--edition=2024", "--target=nvptx64-nvidia-cuda", "-Ctarget-cpu=sm_80"])
            .args(["-Copt-level=3", "-Ccodegen-units=1", "-Zunstable-options", "-Cpanic=immediate-abort"])
            .args(KEEP_WARPS_CONVERGED)
            .arg("--sysroot")
            .arg(self.sysroot())
    }

    fn sysroot(&self) -> PathBuf {
        self.out.join(format!("sysroot-{}", self.version))
    }

    fn ptx(&self, module: &str) -> PathBuf {
        self.out.join(module).with_extension("ptx")
    }

    fn output(&self, module: &str, extension: &str) -> PathBuf {
        self.out.join(crate_name(module)).with_extension(extension)
    }
}

fn crate_name(module: &str) -> String {
    module.replace('-', "_")
}

/// Rust cannot put a directive on a kernel, so each states its bounds in a comment in its body (`arch::launch_bounds`).
/// This moves them to where PTX wants them.
fn hoist_launch_bounds(ptx: &str) -> Result<String> {
    const ENTRY: &str = ".visible .entry ";
    let mut parts = ptx.split(ENTRY);
    let mut hoisted = parts.next().unwrap_or_default().to_owned();
    for kernel in parts {
        let (signature, body) = kernel.split_once('{').ok_or("a kernel has no body")?;
        let bounds = body.lines().find_map(|line| line.trim().strip_prefix("// launch bounds: "));
        hoisted += &format!("{ENTRY}{signature}{}\n{{{body}", bounds.ok_or("a kernel states no launch bounds")?);
    }
    Ok(hoisted)
}

/// Runs `command` and returns what it printed.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
