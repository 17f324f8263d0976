//! With the `cuda` feature, compiles each module that `tensorkem_device::modules` lists to PTX, with rustc's own NVPTX
//! back end, and compresses it. Needs `rust-src`, and no CUDA compiler. The packaged crate has them ready, in `ptx/`.

use std::process::ExitCode;

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "cuda")]
    if let Err(error) = kernels::build() {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

#[cfg(feature = "cuda")]
mod kernels {
    use std::error::Error;
    use std::path::{Path, PathBuf};
    use std::process::Command;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;
    use std::time::SystemTime;
    use std::{env, fs, iter, thread};

    use tensorkem_device::modules::{self, FAMILIES, Module};

    type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

    /// Where `./dev package` puts the modules.
    const PACKAGED: &str = "ptx";

    /// Zstandard's. Higher levels save little more, and build scripts are compiled without optimisation.
    const COMPRESSION_LEVEL: i32 = 9;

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

    /// The check of constant time follows only direct branches, so a `match` must not become an indirect one.
    const NO_JUMP_TABLES: &str = "-Cllvm-args=-min-jump-table-entries=1000000";

    /// The kernels of the module `packed-products` have hundreds of bytes of arguments and deeply nested loops. These passes
    /// would keep every value that is derived from an argument in a register, and the kernels would spill.
    const HOIST_NOTHING_FROM_LOOPS: [&str; 2] = ["-Cllvm-args=-opt-disable=licm", "-Cllvm-args=-disable-machine-licm"];

    /// Puts the modules in `OUT_DIR`, with the table of them that the runtime includes. The table names no absolute path,
    /// so the target folder can be moved or cached.
    pub fn build() -> Result {
        if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
            return Err("tensorkem's `cuda` feature is for Linux only: build without it to use the CPU".into());
        }
        let out = PathBuf::from(env::var("OUT_DIR")?);
        // cust links with `-lcuda`. An empty linker script satisfies that, and `runtime::cuda::loader` has the symbols.
        fs::write(out.join("libcuda.so"), "/* The driver is loaded at run time. */")?;
        println!("cargo::rustc-link-search=native={}", out.display());
        let modules: Vec<Module> = if let Some(clippy) = clippy() {
            lint_modules(&Compiler::pinned(&out, Some(clippy))?)?;
            Vec::new()
        } else if Path::new(PACKAGED).exists() {
            for file in wanted_modules().map(compressed_name) {
                let frame = fs::read(Path::new(PACKAGED).join(&file)).map_err(|error| format!("{file}: {error}"))?;
                fs::write(out.join(&file), frame)?;
            }
            wanted_modules().collect()
        } else {
            let compiler = Compiler::pinned(&out, None)?;
            let stale: Vec<Module> = wanted_modules().filter(|&module| !compiler.is_fresh(module)).collect();
            in_parallel(&stale, |module| compiler.build_module(module))?;
            wanted_modules().collect()
        };
        let row = |module: Module| {
            let condition = if module.name == modules::PROBES { "#[cfg(test)] " } else { "" };
            let file = compressed_name(module);
            format!("{condition}({:?}, include_bytes!(concat!(env!(\"OUT_DIR\"), \"/{file}\"))),\n", module.name)
        };
        Ok(fs::write(out.join("modules.rs"), format!("&[\n{}]", modules.into_iter().map(row).collect::<String>()))?)
    }

    /// The modules whose features are on.
    fn wanted_modules() -> impl Iterator<Item = Module> {
        let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
        modules::all().filter(move |module| features.split(',').any(|feature| feature == module.feature))
    }

    fn compressed_name(module: Module) -> String {
        format!("{}.ptx.zst", module.name)
    }

    /// Clippy's compiler, under `cargo clippy`.
    fn clippy() -> Option<PathBuf> {
        env::var_os("RUSTC_WORKSPACE_WRAPPER").map(PathBuf::from).filter(|wrapper| wrapper.ends_with("clippy-driver"))
    }

    /// Shows clippy the code that only the GPU compiles, and generates none. The sets of a family have the same source.
    fn lint_modules(compiler: &Compiler) -> Result {
        let mut modules: Vec<Module> = wanted_modules().collect();
        modules.dedup_by_key(|module| module.family.unwrap_or(module.name));
        in_parallel(&modules, |module| run(compiler.for_module(module).arg("--emit=metadata")).map(drop))
    }

    fn in_parallel(modules: &[Module], work: impl Fn(Module) -> Result + Sync) -> Result {
        let (jobs, next): (usize, _) = (env::var("NUM_JOBS")?.parse()?, AtomicUsize::new(0));
        let worker = || iter::from_fn(|| modules.get(next.fetch_add(1, Relaxed)).copied()).try_for_each(&work);
        thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs.min(modules.len())).map(|_| scope.spawn(worker)).collect();
            workers.into_iter().try_for_each(|worker| worker.join().map_err(|_| "a kernel build panicked")?)
        })
    }

    /// The rustc that `rust-toolchain.toml` pins. The kernels' correctness depends on its flags, so no other will do.
    struct Compiler {
        version: String,
        rustc: PathBuf,
        /// With it, the kernels are only linted.
        clippy: Option<PathBuf>,
        /// The folder of tensorkem-device. The compiler runs there, so that it records no absolute path of a source.
        source: PathBuf,
        out: PathBuf,
    }

    impl Compiler {
        fn pinned(out: &Path, clippy: Option<PathBuf>) -> Result<Self> {
            // A checkout that has been moved must not be built from where it was.
            let source =
                ["device", modules::SOURCE].into_iter().find(|folder| Path::new(folder).join("lib.rs").exists());
            let source =
                source.ok_or("the source of tensorkem-device has moved: run `cargo clean -p tensorkem-device`")?;
            println!("cargo::rerun-if-changed={source}");
            println!("cargo::rerun-if-env-changed=RUST_SRC_PATH");
            let toolchain = fs::read_to_string("rust-toolchain.toml")?;
            let version = toolchain.split('"').nth(1).ok_or("rust-toolchain.toml names no channel")?.to_owned();
            let mut rustc = env::var("RUSTC")?;
            if !run(Command::new(&rustc).arg("--version"))?.starts_with(&format!("rustc {version} ")) {
                rustc =
                    run(Command::new("rustup").args(["which", "rustc", "--toolchain", &version])).map_err(|_| {
                        format!("the kernels need Rust {version}: run `rustup toolchain install {version} -c rust-src`")
                    })?;
            }
            let compiler = Self { version, rustc: rustc.into(), clippy, source: source.into(), out: out.into() };
            compiler.build_sysroot().map(|()| compiler)
        }

        /// Compiles `core` for the GPU, once.
        fn build_sysroot(&self) -> Result {
            let lib = self.sysroot().join("lib/rustlib/nvptx64-nvidia-cuda/lib");
            let (emit, extension) = if self.clippy.is_some() { ("metadata", "rmeta") } else { ("link", "rlib") };
            if lib.join("libcompiler_builtins").with_extension(extension).exists() {
                return Ok(());
            }
            fs::create_dir_all(&lib)?;
            // The kernels need no soft-float or wide-integer routines, so an empty crate stands in.
            let builtins = self.out.join("builtins.rs");
            fs::write(&builtins, "#![feature(compiler_builtins)] #![compiler_builtins] #![no_std]")?;
            for (name, source) in [("core", self.core_source()?), ("compiler_builtins", builtins)] {
                run(self
                    .for_gpu(&mut Command::new(&self.rustc))
                    .args(["--crate-type=rlib", "--cap-lints=allow", "--emit", emit, "--crate-name", name, "--out-dir"])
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
                 run `rustup component add rust-src --toolchain {version}`"
                )
                .into());
            }
            Ok(source)
        }

        /// Whether the module's PTX is newer than this script and every source that went into it.
        fn is_fresh(&self, module: Module) -> bool {
            let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
            let built = modified(&self.out.join(compressed_name(module)));
            let (Some(built), Ok(rules)) = (built, fs::read_to_string(self.output(module, "d"))) else { return false };
            let sources = rules.lines().filter_map(|line| line.strip_suffix(':')).map(|path| self.source.join(path));
            sources
                .chain(["build.rs", "rust-toolchain.toml"].map(PathBuf::from))
                .all(|source| modified(&source).is_some_and(|changed| changed < built))
        }

        /// All but `--emit`.
        fn for_module(&self, module @ Module { name, family, .. }: Module) -> Command {
            let mut command = Command::new(self.clippy.as_ref().unwrap_or(&self.rustc));
            self.for_gpu(command.args(self.clippy.iter().map(|_| &self.rustc)))
                .args(KEEP_ARRAYS_IN_REGISTERS)
                .arg(NO_JUMP_TABLES)
                .args(HOIST_NOTHING_FROM_LOOPS.iter().filter(|_| name == "packed-products"))
                // A static library under fat LTO is one whole module, so its assembly needs no linker.
                .args(["--crate-type=staticlib", "-Clto=fat", "--crate-name", &crate_name(module)])
                .args(family.map(|family| format!("--cfg=ptx_family={family:?}")))
                .args(["--cfg", &format!("ptx_module={name:?}"), "--deny=unexpected_cfgs"])
                .arg(known_values("ptx_module", modules::all().map(|module| module.name)))
                .arg(known_values("ptx_family", FAMILIES.into_iter().map(|family| family.name)))
                .args(["lib.rs", "--out-dir"])
                .arg(&self.out)
                .current_dir(&self.source);
            command
        }

        fn build_module(&self, module @ Module { name, .. }: Module) -> Result {
            let started = SystemTime::now();
            run(self.for_module(module).arg("--emit=asm,dep-info"))?;
            let ptx = fs::read_to_string(self.output(module, "s"))?;
            if let Some(call) = ptx.lines().find(|line| line.starts_with(".extern .func")) {
                return Err(format!("module {name} calls a function that no GPU has (`==` on arrays?): {call}").into());
            }
            let (ptx, path) = (hoist_launch_bounds(&ptx)?, self.out.join(compressed_name(module)));
            // The plain text is for people, and for `ptxas -v`.
            fs::write(path.with_extension(""), &ptx)?;
            fs::write(&path, zstd::bulk::compress(ptx.as_bytes(), COMPRESSION_LEVEL)?)?;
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

        fn output(&self, module: Module, extension: &str) -> PathBuf {
            self.out.join(crate_name(module)).with_extension(extension)
        }
    }

    fn crate_name(module: Module) -> String {
        module.name.replace('-', "_")
    }

    /// The flag that makes any other value of a `cfg` an error.
    fn known_values(name: &str, values: impl Iterator<Item = &'static str>) -> String {
        format!("--check-cfg=cfg({name}, values({}))", values.map(|value| format!("{value:?},")).collect::<String>())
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
}
