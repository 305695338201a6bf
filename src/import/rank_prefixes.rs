//! Takes off what a launcher puts before each line, and sorts the lines of its ranks apart.

use super::{log_part::LogPart, patterns::patterns};
use std::collections::BTreeMap;

/// Other text may begin a line or two with `0: `.
const FEWEST_BARE_LINES: usize = 3;
/// Each takes memory while they are sorted.
const MOST_LINES: usize = 5_000_000;

patterns! {
    /// Open MPI's `--tag-output`, with or without a time, which nothing else resembles.
    TAG = r"(?m)^(?:[A-Za-z0-9 :]{20,30})?\[[^\],\s]+,([0-9]{1,7})\](?:\[[^\]\n]*\])?<std(?:out|err)>: ?";
    /// `srun -l` and Flux; `mpiexec -l` of MPICH and Intel.
    BARE = r"(?m)^(?: {0,6}([0-9]{1,7}):|\[([0-9]{1,7})\])(?: |\r?$)";
    /// A script's own line that starts the next launch.
    LAUNCH = r"^[$+]|(?:srun|mpirun|mpiexec) ";
}

/// `None` if the text has no such prefixes.
pub fn removed(text: &str) -> Option<LogPart> {
    let prefix = match () {
        () if text.starts_with('{') => return None,
        () if TAG.is_match(text) => &TAG,
        () if has_bare_prefixes(text) => &BARE,
        () => return None,
    };
    if text.lines().nth(MOST_LINES).is_some() {
        return None;
    }
    let mut sorted = LogPart::default();
    let mut by_rank: BTreeMap<u32, Vec<(usize, &str)>> = BTreeMap::new();
    let mut flush = |by_rank: &mut BTreeMap<_, Vec<(usize, &str)>>| {
        for (number, line) in std::mem::take(by_rank).into_values().flatten() {
            sorted.push(number, line);
        }
    };
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let found = prefix
            .captures(line)
            .filter(|it| it.get_match().start() == 0);
        if found.is_none() && LAUNCH.is_match(line) {
            flush(&mut by_rank);
        }
        let (rank, start) = found.map_or((0, 0), |it| (rank_of(&it), it.get_match().end()));
        by_rank
            .entry(rank)
            .or_default()
            .push((number, &line[start..]));
    }
    flush(&mut by_rank);
    Some(sorted)
}

fn rank_of(prefix: &regex::Captures) -> u32 {
    let digits = prefix.iter().skip(1).flatten().next();
    digits.and_then(|it| it.as_str().parse().ok()).unwrap_or(0)
}

/// A sweep may print `500: 12 MFlops`, but has no size 0. A log may be filtered to another rank.
fn has_bare_prefixes(text: &str) -> bool {
    let mut ranks = BARE.captures_iter(text).map(|it| rank_of(&it)).peekable();
    let Some(&first) = ranks.peek() else {
        return false;
    };
    let (of_zero, of_first) = ranks.fold((0, 0), |(zero, same), rank| {
        (
            zero + usize::from(rank == 0),
            same + usize::from(rank == first),
        )
    });
    of_zero >= FEWEST_BARE_LINES || of_first >= FEWEST_BARE_LINES.max(text.lines().count())
}
