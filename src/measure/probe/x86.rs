//! The probe's loops. They are assembly, so that they are the same in an unoptimised build.

#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused))]

/// Each round of a walk takes this much of each array.
const STEP: usize = 256;
pub const LEAST_BYTES: usize = 4 * STEP;
const PAGE: usize = 4096;

#[derive(Debug, Clone, Copy)]
pub enum Pattern {
    /// Four arrays, since a core's prefetcher draws more from several streams than from one.
    Read,
    Triad,
    Update,
}

/// Proof that this processor has these instructions.
#[derive(Debug, Clone, Copy)]
pub struct Vectors {
    bytes: u64,
    has_fma: bool,
}

/// Repeats the lines for each `\at` among the offsets, until the arrays have been passed `passes`
/// times.
macro_rules! walk {
    ($arrays:expr, $length:expr, $passes:expr, $offsets:literal, $($line:expr),+) => {
        std::arch::asm!(
            "2: xor {i}, {i}",
            ".p2align 5",
            "3:",
            concat!(".irp at, ", $offsets),
            $($line,)+
            ".endr",
            "add $256, {i}",
            "cmp {length}, {i}",
            "jb 3b",
            "dec {passes}",
            "jnz 2b",
            "/* {a} {b} {c} {d} */",
            i = out(reg) _,
            length = in(reg) $length,
            passes = inout(reg) $passes => _,
            a = in(reg) $arrays[0],
            b = in(reg) $arrays[1],
            c = in(reg) $arrays[2],
            d = in(reg) $arrays[3],
            out("xmm0") _,
            options(att_syntax, nostack),
        )
    };
}

macro_rules! walk_with {
    ($mov:literal, $register:literal, $offsets:literal, $pattern:expr, $($rest:expr),+) => {{
        macro_rules! load {
            ($array:literal) => { concat!($mov, " \\at(", $array, ",{i}), ", $register) };
        }
        macro_rules! store {
            ($array:literal) => { concat!($mov, " ", $register, ", \\at(", $array, ",{i})") };
        }
        match $pattern {
            Pattern::Read => {
                walk!($($rest),+, $offsets, load!("{a}"), load!("{b}"), load!("{c}"), load!("{d}"))
            }
            Pattern::Triad => walk!($($rest),+, $offsets, load!("{a}"), load!("{b}"), store!("{c}")),
            Pattern::Update => walk!(
                $($rest),+, $offsets, load!("{a}"), store!("{a}"), load!("{b}"), store!("{b}")
            ),
        }
    }};
}

/// Twelve independent chains, which hide the latency of two units. All numbers stay zero.
macro_rules! chains {
    ($rounds:expr, $zero:literal, $lines:literal) => {
        std::arch::asm!(
            ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12",
            $zero,
            ".endr",
            "2:",
            $lines,
            "dec %rcx",
            "jnz 2b",
            inout("rcx") $rounds => _,
            clobber_abi("C"),
            options(att_syntax, nostack, nomem),
        )
    };
}

impl Vectors {
    pub fn widest() -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        return Some(Self {
            bytes: if is_x86_feature_detected!("avx512f") {
                64
            } else if is_x86_feature_detected!("avx") {
                32
            } else {
                16
            },
            has_fma: is_x86_feature_detected!("fma"),
        });
        #[cfg(not(target_arch = "x86_64"))]
        None
    }

    /// Gives the flops that it did.
    pub fn multiply_add(self, rounds: u64) -> u64 {
        assert!(rounds > 0);
        // SAFETY: `widest` found these instructions, and they touch only registers.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            match (self.bytes, self.has_fma) {
                (64, _) => chains!(
                    rounds,
                    "vxorps %xmm\\n, %xmm\\n, %xmm\\n",
                    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11
                     vfmadd231pd %zmm12, %zmm12, %zmm\\n
                     .endr"
                ),
                (32, true) => chains!(
                    rounds,
                    "vxorps %xmm\\n, %xmm\\n, %xmm\\n",
                    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11
                     vfmadd231pd %ymm12, %ymm12, %ymm\\n
                     .endr"
                ),
                (32, false) => chains!(
                    rounds,
                    "vxorps %xmm\\n, %xmm\\n, %xmm\\n",
                    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11
                     vmulpd %ymm12, %ymm\\n, %ymm\\n
                     vaddpd %ymm12, %ymm\\n, %ymm\\n
                     .endr"
                ),
                _ => chains!(
                    rounds,
                    "xorps %xmm\\n, %xmm\\n",
                    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11
                     mulpd %xmm12, %xmm\\n
                     addpd %xmm12, %xmm\\n
                     .endr"
                ),
            }
        }
        rounds * 12 * 2 * (self.bytes / 8)
    }

    /// Gives the bytes that it loaded and stored.
    pub fn walk(self, pattern: Pattern, block: &mut [u8], passes: u64) -> u64 {
        let (count, accesses) = match pattern {
            Pattern::Read => (4, 4),
            Pattern::Triad => (3, 3),
            Pattern::Update => (2, 4),
        };
        // Arrays begin at the same place in a page, so that no load seems to follow a store to its
        // address.
        let share = block.len() / count;
        let length = share - share % if share >= PAGE { PAGE } else { STEP };
        assert!(length > 0 && passes > 0);
        let start = block.as_mut_ptr();
        let arrays = [0, 1, 2, 3].map(|index| start.wrapping_add(index % count * length));
        // SAFETY: `widest` found these instructions. Each array has `length` bytes of the block,
        // and a round takes `STEP` of them, which divides `length`.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            match self.bytes {
                64 => walk_with!(
                    "vmovups",
                    "%zmm0",
                    "0,64,128,192",
                    pattern,
                    arrays,
                    length,
                    passes
                ),
                32 => walk_with!(
                    "vmovups",
                    "%ymm0",
                    "0,32,64,96,128,160,192,224",
                    pattern,
                    arrays,
                    length,
                    passes
                ),
                _ => walk_with!(
                    "movups",
                    "%xmm0",
                    "0,16,32,48,64,80,96,112,128,144,160,176,192,208,224,240",
                    pattern,
                    arrays,
                    length,
                    passes
                ),
            }
        }
        passes * accesses * length as u64
    }
}

/// Gives the cycles that it took: a multiplication waits three for the one before it, on every
/// server processor since Nehalem and Zen.
pub fn spend_cycles(rounds: u64) -> u64 {
    assert!(rounds > 0);
    // SAFETY: it touches only the two registers.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!(
            "2:",
            ".rept 10",
            "imul {product}, {product}",
            ".endr",
            "dec {rounds}",
            "jnz 2b",
            product = inout(reg) 1_u64 => _,
            rounds = inout(reg) rounds => _,
            options(nostack, nomem),
        );
    }
    rounds * 10 * 3
}

pub fn thread_time_ns() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the kernel writes one `timespec`, and keeps no pointer.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn at_each_width_a_triad_writes_its_third_array_and_nothing_else() {
        let widest = Vectors::widest().unwrap();
        for bytes in [16, 32, 64].into_iter().filter(|it| *it <= widest.bytes) {
            let vectors = Vectors { bytes, ..widest };
            let mut block = Vec::from_iter((0..3 * PAGE + 100).map(|at| (at / PAGE) as u8));
            for pattern in [Pattern::Read, Pattern::Update] {
                vectors.walk(pattern, &mut block, 2);
            }
            assert_eq!(vectors.walk(Pattern::Triad, &mut block, 2), 6 * PAGE as u64);
            let arrays = Vec::from_iter(block.chunks(PAGE).map(|it| (it[0], it[it.len() - 1])));
            assert_eq!(arrays, [(0, 0), (1, 1), (1, 1), (3, 3)]);
            assert_eq!(vectors.multiply_add(1), 3 * bytes);
        }
    }
}
