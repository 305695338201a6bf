//! A loop's source text, and the fingerprint by which it is known again after an edit.

use serde::{Deserialize, Serialize};

/// The hash functions of the sketch. With 64, a likeness is known to about ±0.06.
const SKETCH_BYTES: usize = 64;
const HASH_BYTES: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct SourceText {
    /// The number of the first line.
    #[serde(alias = "line", alias = "first_line")]
    pub first: u32,
    pub text: String,
}

/// A hash of a loop's tokens, and a sketch that tells how alike two loops are (b-bit MinHash of
/// pairs of tokens: Li and König 2010). Stored runs hold it, so its arithmetic must never change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fingerprint {
    pub hash: u64,
    sketch: [u8; SKETCH_BYTES],
}

impl Fingerprint {
    /// Comments and spacing do not count, nor does case in Fortran. `None` for a text without code.
    pub fn of(text: &str, file: &str) -> Option<Self> {
        let code = if is_fortran(file) {
            fortran_code(text, file)
        } else {
            c_code(text)
        };
        let tokens: Vec<u64> = tokens(&code)
            .map(|token| hash_of(token.as_bytes()))
            .collect();
        let hash = tokens.iter().fold(0, |hash, token| mixed(hash ^ token));
        let mut pairs: Vec<u64> = tokens
            .windows(2)
            .map(|pair| mixed(pair[0]) ^ pair[1])
            .collect();
        pairs.sort_unstable();
        pairs.dedup();
        let least = |function: usize| {
            let seed = mixed(function as u64);
            pairs
                .iter()
                .map(|pair| mixed(pair ^ seed))
                .min()
                .unwrap_or(hash) as u8
        };
        let sketch = std::array::from_fn(least);
        (!tokens.is_empty()).then_some(Self { hash, sketch })
    }

    /// `None` for a text that `to_string` did not write.
    pub fn parse(text: &str) -> Option<Self> {
        let mut bytes = [0; HASH_BYTES + SKETCH_BYTES];
        hex::decode_to_slice(text, &mut bytes).ok()?;
        let (hash, sketch) = bytes.split_first_chunk()?;
        Some(Self {
            hash: u64::from_be_bytes(*hash),
            sketch: sketch.try_into().ok()?,
        })
    }

    /// An estimate of the share of their pairs of tokens that two loops have in common.
    pub fn likeness(&self, other: &Self) -> f64 {
        let equal = self
            .sketch
            .iter()
            .zip(&other.sketch)
            .filter(|(a, b)| a == b)
            .count();
        equal as f64 / SKETCH_BYTES as f64
    }
}

impl std::fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:016x}{}", self.hash, hex::encode(self.sketch))
    }
}

pub fn is_fortran(file: &str) -> bool {
    let extensions = [
        "f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08", "f18", "cuf",
    ];
    extensions.contains(&extension(file).as_str())
}

/// Fortran in which the first six columns have a meaning.
pub fn is_fixed_form(file: &str) -> bool {
    ["f", "for", "ftn", "fpp", "f77"].contains(&extension(file).as_str())
}

fn extension(file: &str) -> String {
    file.rsplit_once('.')
        .map(|(_, extension)| extension.to_lowercase())
        .unwrap_or_default()
}

/// Without `//` and `/* */` comments.
fn c_code(text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(['/', '"']) {
        code.push_str(&rest[..at]);
        rest = &rest[at..];
        if rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/").map_or("", |(_, after)| after);
            code.push(' ');
        } else {
            let length = if rest.starts_with('"') {
                string_length(rest)
            } else {
                1
            };
            code.push_str(&rest[..length]);
            rest = &rest[length..];
        }
    }
    code + rest
}

/// Of the string that opens `text`, which ends with its line at the latest.
fn string_length(text: &str) -> usize {
    let mut is_escaped = false;
    for (at, letter) in text.char_indices().skip(1) {
        if letter == '\n' || letter == '"' && !is_escaped {
            return at + 1;
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    text.len()
}

/// In lower case, without comments and continuation marks. Directives such as `!$omp` are code.
fn fortran_code(text: &str, file: &str) -> String {
    let is_fixed = is_fixed_form(file);
    let mut code = String::with_capacity(text.len());
    for line in text.to_lowercase().lines() {
        let is_marked =
            line.trim_start().starts_with('!') || is_fixed && line.starts_with(['c', '*']);
        let line = match line.trim_start().get(1..) {
            Some(rest) if is_marked && (rest.starts_with('$') || rest.starts_with("dir$")) => rest,
            _ if is_marked => continue,
            _ if is_fixed && line.starts_with("     ") => line.get(6..).unwrap_or(line),
            _ => line,
        };
        let mut quote = None;
        for letter in line.chars() {
            match (quote, letter) {
                (None, '!') => break,
                (None, '&') => continue,
                (None, '"' | '\'') => quote = Some(letter),
                (Some(open), _) if open == letter => quote = None,
                _ => (),
            }
            code.push(letter);
        }
        code.push('\n');
    }
    code.replace("enddo", "end do").replace("endif", "end if")
}

/// Each word or number, and each other character that is no space.
fn tokens(code: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut rest = code;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let word = rest
            .find(|letter| !is_in_word(letter))
            .unwrap_or(rest.len());
        let (token, after) = rest.split_at(word.max(first.len_utf8()));
        rest = after;
        Some(token)
    })
}

/// FNV-1a, which unlike the standard library's hash is the same in every version.
pub fn hash_of(bytes: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}

/// One step of SplitMix64.
fn mixed(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    const AXPY: &str = "for (int i = 0; i < n; i++) {\n    y[i] += a * x[i];\n}";

    fn of(text: &str, file: &str) -> Fingerprint {
        Fingerprint::of(text, file).unwrap()
    }

    #[test]
    fn comments_and_spacing_change_nothing() {
        let reworded = "for(int i=0;i<n;i++) // all\n{ /* scale\n it */ y[i]+=a*x[i]; }";
        assert_eq!(of(AXPY, "a.c"), of(reworded, "b.cpp"));
        let free = "do i = 1, n ! all\n  y(i) = a * &\n    x(i)\nend do";
        let fixed = "      DO I=1,N\nC all\n        Y(I) = A *\n     1  X(I)\n      ENDDO";
        assert_eq!(of(free, "a.f90"), of(fixed, "a.F"));
    }

    #[test]
    fn strings_and_directives_are_code() {
        assert_ne!(of("puts(\"//a\");", "a.c"), of("puts(\"//b\");", "a.c"));
        assert_ne!(
            of("!$omp simd\ndo i = 1, n", "a.f90"),
            of("do i = 1, n", "a.f90")
        );
    }

    #[test]
    fn a_small_edit_leaves_a_loop_more_like_itself_than_another_loop() {
        let edited = of(&AXPY.replace("a * x", "a * b * x"), "a.c");
        let other = of(
            "while (node) { total = max(total, node->size); node = node->next; }",
            "a.c",
        );
        assert_ne!(of(AXPY, "a.c").hash, edited.hash);
        assert!(of(AXPY, "a.c").likeness(&edited) > 0.75);
        assert!(of(AXPY, "a.c").likeness(&other) < 0.2);
    }

    #[test]
    fn a_fingerprint_reads_back() {
        let written = of(AXPY, "a.c").to_string();
        assert_eq!(Fingerprint::parse(&written), Some(of(AXPY, "a.c")));
        assert_eq!(Fingerprint::parse(&written[2..]), None);
    }
}
