//! One spelling for the sections and rows that clpeak's versions and outputs spell differently.

pub const LATENCY: &str = "Kernel launch latency";
pub const TRANSFER: &str = "Transfer bandwidth";
/// Version 2's name for the one latency that version 1 measures: from queueing a kernel to its
/// start.
pub const DISPATCH: &str = "dispatch";
pub const MAP: &str = "enqueueMapBuffer(for read)";
pub const UNMAP: &str = "enqueueUnmap(after write)";
pub const LAST_TRANSFER: &str = "memcpy to mapped ptr";

/// A name, and its other spellings beyond case and punctuation.
type Spellings = (&'static str, &'static [&'static str]);

/// In version 1 each of these has five rows, for the vector widths 1 to 16.
const BY_WIDTH: &[Spellings] = &[
    ("Global memory bandwidth", &[]),
    ("Single-precision compute", &[]),
    (
        "Half-precision compute",
        &["Half-precision compute fp16xfp16+fp16"],
    ),
    ("Double-precision compute", &[]),
    (
        "Integer compute",
        &["Integer compute int32", "Integer compute (32-bit IMAD)"],
    ),
    ("Integer compute Fast 24bit", &["integer_compute_fast"]),
    ("Integer char (8bit) compute", &["integer_compute_char"]),
    ("Integer short (16bit) compute", &["integer_compute_short"]),
];
const OTHER_SECTIONS: &[Spellings] = &[
    (TRANSFER, &[]),
    (LATENCY, &[]),
    ("Local memory bandwidth", &[]),
    ("Image memory bandwidth", &[]),
    ("Atomic throughput", &[]),
    (
        "Mixed-precision compute",
        &["Mixed-precision compute fp16xfp16+fp32"],
    ),
    (
        "BF16 compute",
        &["BF16 compute bf16xbf16+fp32", "bfloat16_compute"],
    ),
    (
        "INT8 dot-product compute",
        &[
            "INT8 dot-product compute (__dp4a)",
            "integer_compute_int8_dp",
        ],
    ),
    ("cuBLASLt GEMM peak", &["cublas-fp", "cublas-int"]),
];
const LABELS: &[Spellings] = &[
    ("enqueueWriteBuffer", &[]),
    ("enqueueReadBuffer", &[]),
    ("enqueueWriteBuffer non-blocking", &[]),
    ("enqueueReadBuffer non-blocking", &[]),
    (MAP, &["enqueuemapbuffer"]),
    ("memcpy from mapped ptr", &[]),
    (UNMAP, &["enqueueunmap"]),
    (LAST_TRANSFER, &[]),
];

fn find(table: &[Spellings], stated: &str) -> Option<&'static str> {
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        text.bytes()
            .filter(u8::is_ascii_alphanumeric)
            .map(|letter| letter.to_ascii_lowercase())
    }
    let is_it = |spelling: &&str| letters(spelling).eq(letters(stated));
    table
        .iter()
        .find(|(name, others)| is_it(name) || others.iter().any(is_it))
        .map(|(name, _)| *name)
}

pub fn known_section(stated: &str) -> Option<&'static str> {
    find(BY_WIDTH, stated).or_else(|| find(OTHER_SECTIONS, stated))
}

pub fn is_by_width(stated: &str) -> bool {
    find(BY_WIDTH, stated).is_some()
}

pub fn section(stated: &str) -> String {
    known_section(stated).unwrap_or(stated).to_owned()
}

pub fn label(stated: &str) -> &str {
    find(LABELS, stated).unwrap_or(stated)
}
