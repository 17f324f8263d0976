//! Valgrind's client requests: instructions that change nothing on a real processor, and that valgrind takes as a call.

/// Memcheck's requests are numbered from the letters "MC".
pub const MEMCHECK: usize = 0x4d43_0000;
/// Takes an address and a length.
pub const MAKE_DEFINED: usize = MEMCHECK + 2;

/// Valgrind's answer, or zero without it and on processors other than these two.
pub fn request(code: usize, [first, second]: [usize; 2]) -> usize {
    let (words, mut answer) = ([code, first, second, 0, 0, 0], 0);
    // SAFETY: the rotations add up to two whole turns, and the last instruction moves a register to itself.
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    unsafe {
        std::arch::asm!("rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") words.as_ptr(), inout("rdx") answer, options(nostack));
    }
    // SAFETY: as above.
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    unsafe {
        std::arch::asm!("ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61",
            "orr x10, x10, x10", in("x4") words.as_ptr(), inout("x3") answer, options(nostack));
    }
    let _unused_elsewhere = (&words, &mut answer);
    answer
}
