//! Applies a project's links to one run's source loops. The order in which they were made does not
//! matter.

use super::source_loop::SourceLoop;
use crate::model::{
    base_name,
    link::{Link, Spot},
};
use std::collections::{BTreeMap, HashMap};

type Key<'a> = (&'a str, u32);

fn key(spot: &Spot) -> Key<'_> {
    (spot.file_name(), spot.line)
}

/// Gives, for each link, whether it changed anything in this run.
pub fn apply<'a>(links: &'a [Link], sources: &mut Vec<SourceLoop<'a>>) -> Vec<bool> {
    if links.is_empty() {
        return Vec::new();
    }
    let mut occupants = occupants(links, sources);
    let marks_a_loop = |link: &Link| match link {
        Link::Split { at } | Link::Gather { at } => occupants.contains_key(&key(at)),
        Link::Move { .. } | Link::Join { .. } => false,
    };
    let mut is_applied: Vec<bool> = links.iter().map(marks_a_loop).collect();
    let mut ends: Vec<_> = links
        .iter()
        .enumerate()
        .filter_map(|(index, link)| Some((link.ends()?, index)))
        .collect();
    ends.sort_by_key(|([from, to], index)| {
        (
            key(from),
            key(to),
            matches!(links[*index], Link::Join { .. }),
        )
    });

    let mut joined = Vec::new();
    // One move can vacate the place that another needs, so rounds go on while any link applies.
    loop {
        let waiting = ends.len();
        ends.retain(|&([from, to], index)| {
            let Some(&moving) = occupants.get(&key(from)) else {
                return true;
            };
            match occupants.get(&key(to)) {
                None => {
                    occupants.insert(key(to), moving);
                    sources[moving].moved_to = Some(to);
                    sources[moving].is_by_hand = true;
                }
                Some(&target) if target != moving && matches!(links[index], Link::Join { .. }) => {
                    joined.push((moving, target));
                }
                Some(_) => return true,
            }
            occupants.remove(&key(from));
            is_applied[index] = true;
            false
        });
        if ends.len() == waiting {
            break;
        }
    }
    add_up(&joined, sources);
    is_applied
}

/// For each spot that a link names, the source loop that begins there, or else the inner one that
/// holds it.
pub fn occupants<'l>(links: &'l [Link], sources: &[SourceLoop]) -> HashMap<Key<'l>, usize> {
    let mut by_head: BTreeMap<Key, usize> = BTreeMap::new();
    for (index, source) in sources.iter().enumerate() {
        if let Some((path, line)) = source.head() {
            let known = by_head.entry((base_name(path), line)).or_insert(index);
            if sources[*known].is_outer && !source.is_outer {
                *known = index;
            }
        }
    }
    let mut found = HashMap::new();
    for spot in links.iter().flat_map(Link::spots) {
        let (file, line) = key(spot);
        let Some((&(_, head), &index)) = by_head.range((file, 0)..=(file, line)).next_back() else {
            continue;
        };
        let source = &sources[index];
        if head == line || !source.is_outer && source.lines.last() >= line.into() {
            found.insert((file, line), index);
        }
    }
    found
}

/// `joined` holds each part and the source loop that it is added to, which may be added to another.
fn add_up(joined: &[(usize, usize)], sources: &mut Vec<SourceLoop>) {
    let mut homes: HashMap<usize, usize> = HashMap::new();
    let home_of = |homes: &HashMap<usize, usize>, mut index: usize| {
        while let Some(next) = homes.get(&index) {
            index = *next;
        }
        index
    };
    for (part, target) in joined {
        let part = home_of(&homes, *part);
        let target = home_of(&homes, *target);
        if part != target {
            let members = std::mem::take(&mut sources[part].members);
            sources[target].members.extend(members);
            sources[target].is_by_hand = true;
            homes.insert(part, target);
        }
    }
    sources.retain(|source| !source.members.is_empty());
}
