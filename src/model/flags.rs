//! A compiler's command line as a list of flags.

use std::collections::BTreeSet;

/// Each flag with the argument that follows it.
pub fn split(line: &str) -> Vec<String> {
    let mut flags: Vec<String> = Vec::new();
    let words = line
        .split_whitespace()
        .map(|word| word.trim_matches(['\'', '"']));
    for word in words.filter(|word| !word.is_empty()) {
        match flags.last_mut() {
            Some(flag) if takes_argument(flag, word) => *flag += &format!(" {word}"),
            _ => flags.push(word.to_owned()),
        }
    }
    flags
}

fn takes_argument(flag: &str, word: &str) -> bool {
    if matches!(flag, "-mllvm" | "-Xclang" | "-Xlinker") {
        return true;
    }
    let is_one_letter = flag.len() == 2 && !matches!(flag, "-c" | "-g" | "-w" | "-O");
    let is_long = flag.starts_with("--") || flag.starts_with("-is") || flag == "-include";
    let is_open = flag.starts_with('-') && !flag.contains(['=', ' ']);
    is_open && !word.starts_with('-') && (is_one_letter || is_long)
}

/// The flags that only `own` has.
pub fn beyond(own: &str, other: &str) -> Vec<String> {
    let mut seen: BTreeSet<String> = split(other).into_iter().collect();
    let mut flags = split(own);
    flags.retain(|flag| seen.insert(flag.clone()));
    flags
}

/// Those that the linker must get too.
pub fn for_linker(line: &str) -> Vec<String> {
    const STARTS: [&str; 5] = [
        "-flto",
        "-ipo",
        "-fprofile-generate",
        "-fprofile-use",
        "-fuse-ld",
    ];
    let mut flags = split(line);
    flags.retain(|flag| STARTS.iter().any(|start| flag.starts_with(start)));
    flags
}

/// Without files, folders, macros and warnings, which change from build to build of one recipe.
pub fn for_code_generation(line: &str) -> String {
    const OTHERS: [&str; 13] = [
        "-I", "-L", "-D", "-U", "-o", "-c", "-M", "-W", "-g", "-J", "-is", "-include", "-module",
    ];
    let mut flags = split(line);
    flags.retain(|flag| {
        flag.starts_with('-')
            && !flag.contains('/')
            && !OTHERS.iter().any(|it| flag.starts_with(it))
    });
    flags.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_keep_their_arguments() {
        let before = "-O2 -g main.c -I a -mllvm -unroll=2 --param x=1";
        let after = "-g main.c -O3 -I a -I b -mllvm -unroll=4 --param x=1";
        assert_eq!(beyond(after, before), ["-O3", "-I b", "-mllvm -unroll=4"]);
        assert_eq!(beyond(before, after), ["-O2", "-mllvm -unroll=2"]);
    }

    #[test]
    fn paths_and_macros_are_no_part_of_a_recipe() {
        let line =
            "-O2 -g -I /ci/41 -DHASH=ab12 -march=znver3 -ffile-prefix-map=/ci/41=. -o a.o a.c";
        assert_eq!(for_code_generation(line), "-O2 -march=znver3");
    }
}
