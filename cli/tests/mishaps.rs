//! The command line when it is killed, runs out of room, or is asked for too much. These watch it through `/proc`.
#![cfg(target_os = "linux")]

mod folder;

use std::fs;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

use folder::Folder;
use rustix::process::{Pid, Resource, Signal, getrlimit, kill_process};

const KEYGEN: &str = "exec \"$0\" keygen --scheme saber --backend cpu";
const REPLACE: &str = "--public-keys pk --secret-keys sk --force";
const ENCAPS: &str = "exec \"$0\" encaps --scheme saber --backend cpu --force";

/// With one saber key pair in `pk` and `sk`.
fn with_keys() -> Folder {
    let folder = Folder::new();
    folder.succeeds("keygen --scheme saber --public-keys pk --secret-keys sk");
    folder
}

/// A running command, which a failed test does not leave running.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Running {
    /// On two threads, so that a large machine neither finishes before a test steps in nor blurs the use of memory.
    fn start(folder: &Folder, script: &str) -> Self {
        let mut shell = folder.shell(script);
        shell.env("RAYON_NUM_THREADS", "2");
        Self(shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// Waits until it has `count` outputs open in `folder`, each with at least so many bytes.
    fn wait_for_outputs(&mut self, folder: &Path, count: usize, bytes: u64) {
        let folder = folder.canonicalize().unwrap();
        loop {
            assert!(self.0.try_wait().unwrap().is_none(), "it ended too soon");
            let open = fs::read_dir(format!("/proc/{}/fd", self.0.id())).unwrap().flatten().map(|entry| entry.path());
            let outputs = open.filter(|link| link.read_link().is_ok_and(|file| file.parent() == Some(&folder)));
            if outputs.filter(|link| link.metadata().is_ok_and(|file| file.len() >= bytes)).count() == count {
                return;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Waits until it has begun to feed standard output, which it cannot finish while nobody reads that.
    fn wait_for_pipe(&mut self) {
        self.0.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    fn proc_line(&self, file: &str, start: &str) -> Vec<String> {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.0.id())).unwrap();
        text.lines().find_map(|line| line.strip_prefix(start)).unwrap().split_whitespace().map(Into::into).collect()
    }

    /// Reads its output to the end, and returns its message.
    fn finish(&mut self, code: i32) -> String {
        if let Some(stdout) = &mut self.0.stdout {
            io::copy(stdout, &mut io::sink()).unwrap();
        }
        let message = io::read_to_string(self.0.stderr.as_mut().unwrap()).unwrap();
        assert_eq!(self.0.wait().unwrap().code(), Some(code), "{message}");
        message
    }
}

#[test]
fn killed_midway_it_leaves_only_the_earlier_files() {
    let folder = with_keys();
    let before = folder.contents();
    let mut keygen =
        Running::start(&folder, &format!("{KEYGEN} --count 1000000 --public-keys new --secret-keys sk --force"));
    keygen.wait_for_outputs(folder.0.path(), 2, 1);
    keygen.signal(Signal::KILL);
    assert_eq!(keygen.0.wait().unwrap().signal(), Some(9));
    assert!(folder.contents() == before);
}

#[test]
fn killed_with_its_secrets_whole_but_unnamed_it_leaves_none_and_dumps_no_core() {
    let folder = with_keys();
    let before = folder.contents();
    for signal in [Signal::KILL, Signal::ABORT] {
        let mut keygen =
            Running::start(&folder, &format!("{KEYGEN} --count 2000 --public-keys - --secret-keys sk --force"));
        keygen.wait_for_pipe();
        let least = getrlimit(Resource::Core).maximum.map_or(1, |most| most.min(1)).to_string();
        assert_eq!(keygen.proc_line("limits", "Max core file size")[..2], [&*least; 2]);
        keygen.signal(signal);
        assert_eq!(keygen.0.wait().unwrap().signal(), Some(signal.as_raw()));
        assert!(folder.contents() == before);
    }
}

#[test]
fn a_terminated_command_exits_with_130_and_leaves_nothing() {
    for traps in ["", "trap '' HUP;", "trap '' INT;", "trap '' HUP INT;"] {
        let folder = Folder::new();
        let mut keygen = Running::start(&folder, &format!("{traps} {KEYGEN} --count 1000000 {REPLACE}"));
        keygen.wait_for_outputs(folder.0.path(), 2, 0);
        keygen.signal(Signal::TERM);
        keygen.finish(130);
        assert!(folder.contents().is_empty(), "after `{traps}`");
    }
}

/// The note on the back end is the command's last act, and a full pipe holds it there.
#[test]
fn a_signal_after_the_outputs_are_in_place_is_a_success() {
    let (folder, (_unread, mut full)) = (Folder::new(), io::pipe().unwrap());
    let room = rustix::pipe::fcntl_getpipe_size(&full).unwrap();
    io::Write::write_all(&mut full, &vec![0; room]).unwrap();
    let line = format!("exec \"$0\" keygen --scheme saber {REPLACE}");
    let mut keygen = Running(folder.shell(&line).stderr(full).spawn().unwrap());
    while !["pk", "sk"].iter().all(|name| folder.0.path().join(name).exists()) {
        assert!(keygen.0.try_wait().unwrap().is_none(), "it ended too soon");
        std::thread::sleep(Duration::from_millis(1));
    }
    keygen.signal(Signal::TERM);
    assert_eq!(keygen.0.wait().unwrap().code(), Some(0));
}

#[test]
fn a_file_behind_a_descriptor_is_added_to() {
    let folder = Folder::new();
    folder.write("all", "earlier");
    for (path, flags) in [("/dev/fd/3", ""), ("/proc/self/fd/3", "--force")] {
        let line = format!("{KEYGEN} --public-keys /dev/null --secret-keys {path} {flags} 3>>all");
        assert!(folder.shell(&line).status().unwrap().success(), "{line}");
    }
    let all = folder.read("all");
    assert_eq!((&all[..7], all.len()), (&b"earlier"[..], 7 + 2 * 2304));
}

#[test]
fn an_ignored_signal_stays_ignored() {
    let folder = Folder::new();
    let mut keygen =
        Running::start(&folder, &format!("trap '' HUP; {KEYGEN} --count 2000 --public-keys - --secret-keys sk"));
    keygen.wait_for_pipe();
    keygen.signal(Signal::HUP);
    keygen.finish(0);
    assert_eq!(folder.read("sk").len(), 2000 * 2304);
}

/// Shells count `ulimit -f` in blocks of 512 or 1,024 bytes. Either way, 100 public keys fit and their secret keys do not.
#[test]
fn out_of_room_it_says_so_and_changes_nothing() {
    let (folder, keygen) = (with_keys(), format!("ulimit -f 200; {KEYGEN} --count 100"));
    for outputs in [REPLACE, "--public-keys new --secret-keys sk --force", "--public-keys - --secret-keys sk --force"] {
        folder.shell_fails(&format!("{keygen} {outputs}"), &["sk: cannot write it", "too large"]);
    }
    folder.shell_fails(
        &format!("{keygen} --public-keys pk --secret-keys - --force >>sk"),
        &["standard output: cannot write it", "too large"],
    );
    folder.shell_fails(&format!("{KEYGEN} --public-keys - --secret-keys sk --force >/dev/full"), &["No space left"]);
    folder.shell_fails(&format!("{KEYGEN} --public-keys /dev/full --secret-keys - >>sk"), &["No space left"]);
}

/// The whole of this output would take days, and fill any disk.
#[test]
fn a_pipe_gets_each_batch_as_it_is_done() {
    let (folder, outputs) =
        (with_keys(), "--public-keys pk --count 1000000000 --ciphertexts /dev/null --shared-secrets -");
    let mut encaps = Running::start(&folder, &format!("export TMPDIR=absent; {ENCAPS} {outputs}"));
    encaps.wait_for_pipe();
    encaps.0.stdout = None;
    assert!(encaps.finish(1).contains("Broken pipe"));
}

#[test]
fn secrets_behind_a_descriptor_are_whole_and_private() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    for secret_keys in
        ["- >out", "- >out 2>&1", "/dev/stderr 2>out", "/dev/fd/3 3>out 2>&3", "/dev/stdout >>out 2>>out"]
    {
        folder.write("out", []);
        fs::set_permissions(folder.0.path().join("out"), PermissionsExt::from_mode(0o666)).unwrap();
        let line = format!("{KEYGEN} --public-keys /dev/null --secret-keys {secret_keys}");
        assert!(folder.shell(&line).status().unwrap().success(), "{line}");
        let file = fs::metadata(folder.0.path().join("out")).unwrap();
        assert_eq!((file.len(), file.permissions().mode() & 0o777), (2304, 0o600), "{line}");
    }
    for secret_keys in ["- 2>&1", "/dev/stderr 2>&1"] {
        let piped =
            folder.shell(&format!("{KEYGEN} --public-keys /dev/null --secret-keys {secret_keys}")).output().unwrap();
        assert_eq!((piped.status.code(), piped.stdout.len()), (Some(0), 2304));
    }
}

#[test]
fn a_closed_descriptor_is_refused_and_nothing_is_written() {
    let folder = with_keys();
    let keygen = format!("{KEYGEN} --public-keys new --secret-keys");
    // The command's own files would take the numbers from 3 on.
    for secret_keys in ["- >&-", "/dev/stdout >&-", "/proc/self/fd/1 >&-", "/dev/fd/3 3>&-", "/dev/fd/5 5>&-"] {
        folder.shell_fails(&format!("{keygen} {secret_keys}"), &["--secret-keys names", "which is closed"]);
    }
    folder.shell_fails(&format!("{keygen} - 1<pk"), &["standard output: cannot write it"]);
    let silent = folder.shell(&format!("{keygen} /dev/stderr 2>&-")).status().unwrap();
    assert_eq!((silent.code(), folder.contents().len()), (Some(1), 2));
}

#[test]
fn raw_secrets_are_not_printed_to_a_terminal() {
    use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
    let (folder, screen) = (Folder::new(), openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
    unlockpt(&screen).unwrap();
    let terminal = ptsname(&screen, Vec::new()).unwrap().into_string().unwrap();
    let keygen = "exec \"$0\" keygen --scheme ml-kem-512 --backend cpu --public-keys pk --secret-keys";
    for secret_keys in [format!("- >{terminal}"), terminal.clone(), format!("- --format der >{terminal}")] {
        folder.shell_fails(&format!("{keygen} {secret_keys}"), &["it is a terminal"]);
    }
    assert!(folder.shell(&format!("{keygen} - --format pem >{terminal}")).status().unwrap().success());
    let mut first_shown = [0; 27];
    fs::File::from(screen).read_exact(&mut first_shown).unwrap();
    assert_eq!(&first_shown, b"-----BEGIN PRIVATE KEY-----");
}

#[test]
fn a_signal_cuts_a_redirected_file_back() {
    let folder = Folder::new();
    folder.write("all", "earlier");
    let mut keygen =
        Running::start(&folder, &format!("{KEYGEN} --count 1000000 --public-keys /dev/null --secret-keys - >>all"));
    while fs::metadata(folder.0.path().join("all")).unwrap().len() <= 7 {
        assert!(keygen.0.try_wait().unwrap().is_none(), "it ended too soon");
        std::thread::sleep(Duration::from_millis(1));
    }
    keygen.signal(Signal::TERM);
    keygen.finish(130);
    assert_eq!(folder.read("all"), b"earlier");
}

#[test]
fn a_failure_keeps_what_another_process_has_added() {
    let folder = Folder::new();
    for earlier_bytes in [0, 1] {
        folder.write("all", []);
        let (path, line) = (
            folder.0.path().join("all"),
            format!("{KEYGEN} --count 1000000 --public-keys /dev/null --secret-keys - >>all"),
        );
        let mut keygen = Running::start(&folder, &line);
        // The shell's descriptor, and the command's copy of it.
        keygen.wait_for_outputs(folder.0.path(), 2, earlier_bytes);
        io::Write::write_all(&mut fs::File::options().append(true).open(path).unwrap(), b"another process's key")
            .unwrap();
        keygen.signal(Signal::TERM);
        keygen.0.wait().unwrap();
        assert!(folder.read("all").windows(21).any(|bytes| bytes == b"another process's key"));
    }
}

/// Somewhere in this range the threads, the input and each output no longer fit. Some runs fail only after a whole batch,
/// which the CPU works out far sooner for ML-KEM than for Saber.
#[test]
fn running_out_of_memory_is_an_error_that_leaves_nothing() {
    let (folder, encaps) = (Folder::new(), ENCAPS.replace("saber", "ml-kem-768"));
    folder.succeeds("keygen --scheme ml-kem-768 --public-keys pk --secret-keys sk");
    folder.write("many", folder.read("pk").repeat(30_000));
    let before = folder.contents();
    let mut refusals = 0;
    for kibibytes in (40_000..=300_000).step_by(6_500) {
        let line =
            format!("ulimit -v {kibibytes}; {encaps} --public-keys - --ciphertexts ct --shared-secrets - <many >>sk");
        let mut encaps = Running::start(&folder, &line);
        let message = io::read_to_string(encaps.0.stderr.as_mut().unwrap()).unwrap();
        match encaps.0.wait().unwrap().code() {
            Some(0) => break,
            Some(1) => assert!(message.starts_with("error: ") && folder.contents() == before, "{line}: {message}"),
            other => panic!("{line}: {other:?}: {message}"),
        }
        refusals += 1;
    }
    assert!(refusals > 3);
}

#[test]
fn a_closed_pipe_is_an_error_that_changes_nothing() {
    let folder = with_keys();
    let before = folder.contents();
    for outputs in ["--public-keys - --secret-keys sk", "--public-keys new --secret-keys -"] {
        let mut keygen = Running::start(&folder, &format!("{KEYGEN} --count 2000 --force {outputs}"));
        keygen.wait_for_pipe();
        keygen.0.stdout = None;
        assert!(keygen.finish(1).contains("standard output: cannot write it: Broken pipe"));
        assert!(folder.contents() == before);
    }
}

#[test]
fn a_closed_standard_error_costs_only_the_messages() {
    let folder = Folder::new();
    for line in [format!("{KEYGEN} {REPLACE}"), "exec \"$0\" bench-ring --backend cpu -n 4 --method auto".to_owned()] {
        let closed = io::pipe().unwrap().1;
        assert!(folder.shell(&line).stdout(Stdio::null()).stderr(closed).status().unwrap().success(), "{line}");
    }
    assert_eq!(folder.read("sk").len(), 2304);
}

#[test]
fn a_name_taken_meanwhile_is_kept_and_no_other_output_appears() {
    for taken in ["pk", "sk"] {
        let folder = Folder::new();
        let mut keygen = Running::start(&folder, &format!("{KEYGEN} --count 10000 --public-keys pk --secret-keys sk"));
        keygen.wait_for_outputs(folder.0.path(), 2, 0);
        keygen.signal(Signal::STOP);
        folder.write(taken, "theirs");
        keygen.signal(Signal::CONT);
        assert!(keygen.finish(1).contains(&format!("{taken}: cannot create it: File exists")));
        assert_eq!(Vec::from_iter(folder.contents()), [(taken.into(), "theirs".into())]);
    }
}

#[test]
fn an_output_that_cannot_be_linked_leaves_the_other_unreplaced() {
    let folder = with_keys();
    let (before, gone) = (folder.contents(), folder.0.path().join("gone"));
    fs::create_dir(&gone).unwrap();
    let mut keygen =
        Running::start(&folder, &format!("{KEYGEN} --count 10000 --public-keys gone/pk --secret-keys sk --force"));
    keygen.wait_for_outputs(&gone, 1, 0);
    keygen.signal(Signal::STOP);
    fs::remove_dir(gone).unwrap();
    keygen.signal(Signal::CONT);
    assert!(keygen.finish(1).contains("gone/pk: cannot create it"));
    assert!(folder.contents() == before);
}

#[test]
fn a_name_too_long_is_refused_before_the_work() {
    Folder::new().shell_fails(
        &format!("{KEYGEN} --count 1000000000 --secret-keys /dev/null --public-keys {}", "a".repeat(300)),
        &["too long"],
    );
}

#[test]
fn one_file_under_two_names_is_refused() {
    let folder = with_keys();
    folder.write("empty", []);
    fs::hard_link(folder.0.path().join("pk"), folder.0.path().join("hard")).unwrap();
    std::os::unix::fs::symlink("pk", folder.0.path().join("soft")).unwrap();
    for (files, flags) in [
        ("pk --ciphertexts hard --shared-secrets ss", "--public-keys and --ciphertexts"),
        ("hard --ciphertexts ct --shared-secrets soft", "--public-keys and --shared-secrets"),
        ("- --ciphertexts pk --shared-secrets ss <pk", "--public-keys and --ciphertexts"),
        ("pk --ciphertexts - --shared-secrets ss >>hard", "--public-keys and --ciphertexts"),
        ("- --ciphertexts - --shared-secrets ss <pk >>pk", "--public-keys and --ciphertexts"),
        ("pk --ciphertexts empty --shared-secrets - >empty", "--ciphertexts and --shared-secrets"),
        ("pk --ciphertexts - --shared-secrets /dev/fd/3 3>&1", "--ciphertexts and --shared-secrets"),
        ("pk --ciphertexts new --shared-secrets /proc/self/cwd/new", "--ciphertexts and --shared-secrets"),
    ] {
        folder.shell_fails(&format!("{ENCAPS} --public-keys {files}"), &[flags, "both name one file"]);
    }
    folder.shell_fails("exec \"$0\" bench-ring --plot empty --force >empty", &["--plot both name one file"]);
}

#[test]
fn one_socket_may_be_input_and_output_and_anything_may_be_discarded() {
    use std::io::Write;
    use std::os::fd::OwnedFd;
    let (folder, (mut ours, theirs)) = (with_keys(), std::os::unix::net::UnixStream::pair().unwrap());
    ours.write_all(&folder.read("pk")).and_then(|()| ours.shutdown(std::net::Shutdown::Write)).unwrap();
    let line = format!("{ENCAPS} --public-keys - --ciphertexts /dev/null --shared-secrets - >&0");
    assert!(folder.shell(&line).stdin(OwnedFd::from(theirs)).status().unwrap().success());
    assert_eq!(ours.read_to_end(&mut Vec::new()).unwrap(), 32);
    let line = format!("{KEYGEN} --public-keys - --secret-keys /dev/null >/dev/null");
    assert!(folder.shell(&line).status().unwrap().success());
}

#[test]
fn an_absurd_count_is_refused_with_the_limit() {
    let folder = with_keys();
    for count in ["0", "-1", "1000000001", "18446744073709551616", "1e6", "1,000"] {
        for line in
            [format!("{KEYGEN} {REPLACE}"), format!("{ENCAPS} --public-keys pk --ciphertexts ct --shared-secrets ss")]
        {
            folder.shell_fails(&format!("{line} --count {count}"), &["--count", "from 1 to 1,000,000,000"]);
        }
    }
}

#[test]
fn a_line_is_refused_as_soon_as_it_passes_the_limit() {
    const LIMIT: usize = 1 << 20;
    let folder = Folder::new();
    for format in ["hex", "pem"] {
        let flags = format!("--scheme ml-kem-512 --format {format} --force --public-keys");
        folder.succeeds(&format!("keygen {flags} pk --secret-keys sk"));
        let (key, encaps) = (folder.read("pk"), format!("encaps --ciphertexts ct --shared-secrets ss {flags}"));
        let after_spaces = |length| [&b"\r\n"[..], &vec![b' '; length], b"\r\n", &key].concat();
        folder.write("pk", after_spaces(LIMIT));
        folder.succeeds(&format!("{encaps} pk"));
        folder.write("pk", after_spaces(LIMIT + 1));
        folder.fails(&format!("{encaps} pk"), &["line 2: ", "longer than 1048576 bytes"]);
        folder.shell_fails(&format!("exec \"$0\" {encaps} /dev/zero"), &["line 1: ", "longer than 1048576 bytes"]);
    }
}

/// The most memory in KiB that a command has held, when all but the last 128 KiB of its output has been read.
fn peak_memory(folder: &Folder, line: &str, output_bytes: u64) -> u64 {
    let mut command = Running::start(folder, &format!("exec \"$0\" {line} --scheme ml-kem-512 --backend cpu --force"));
    let most = output_bytes - (1 << 17);
    assert_eq!(io::copy(&mut command.0.stdout.as_mut().unwrap().take(most), &mut io::sink()).unwrap(), most);
    let peak = command.proc_line("status", "VmHWM:")[0].parse().unwrap();
    command.finish(0);
    peak
}

/// A command holds two batches of 41,120 records at a time, so the shorter run has two whole ones. To keep only the
/// shared secrets of the further two would take 2,570 KiB.
#[test]
fn peak_memory_does_not_grow_with_the_count() {
    let folder = Folder::new();
    folder.succeeds("keygen --scheme ml-kem-512 --public-keys pk --secret-keys sk");
    let [few, many] = [2, 4].map(|batches| {
        let count = batches * 41_120;
        let encaps = format!("encaps --public-keys pk --count {count} --ciphertexts ct --shared-secrets -");
        let decaps = "decaps --secret-keys sk --ciphertexts ct --shared-secrets -";
        [&encaps, decaps].map(|line| peak_memory(&folder, line, 32 * count))
    });
    assert!(few.iter().zip(many).all(|(few, many)| many < few + 1536), "{few:?} KiB grew to {many:?}");
}
