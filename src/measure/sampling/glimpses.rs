//! Reads a little of the code that runs from memory mapped over a file's code, while it is there.

use super::ring;
use crate::binary::{MappingChange, MappingEvent, RawSample, Trace};
use std::{
    collections::{BTreeSet, HashSet},
    fs::File,
    ops::Range,
    os::unix::fs::FileExt,
};

/// It divides any page size, so a glimpse lies within one mapping.
const GLIMPSE_BYTES: u64 = 256;
/// One glimpse is taken in each stretch of this size that has a sample.
const STRETCH_BYTES: u64 = 64 << 10;

/// The ranges are those of all processes together: a needless glimpse does no harm.
#[derive(Default)]
pub struct Glimpses {
    files: HashSet<Range<u64>>,
    overlaid: HashSet<Range<u64>>,
    taken: BTreeSet<Stretch>,
    events_seen: usize,
    samples_seen: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Stretch {
    number: u64,
    process: u32,
}

impl Glimpses {
    /// Adds those that the new part of the trace calls for.
    pub fn take(&mut self, trace: &mut Trace) {
        let events = &mut trace.events[self.events_seen..];
        events.sort_by_key(|event| event.time_ns);
        for event in events {
            if let MappingChange::Map { module, mapping } = &event.change {
                self.note(&mapping.addresses, module.file().is_some());
            }
        }
        // The newest first, since older ones may be of code that is gone.
        for sample in trace.samples[self.samples_seen..].iter().rev() {
            let stretch = Stretch {
                number: sample.address / STRETCH_BYTES,
                process: sample.process,
            };
            let holds_it = |range: &Range<u64>| range.contains(&sample.address);
            if self.overlaid.iter().any(holds_it) && self.taken.insert(stretch) {
                trace.events.extend(glimpse(sample));
            }
        }
        self.events_seen = trace.events.len();
        self.samples_seen = trace.samples.len();
    }

    fn note(&mut self, addresses: &Range<u64>, is_file: bool) {
        if is_file {
            self.files.insert(addresses.clone());
            return;
        }
        for file in &self.files {
            let shared = file.start.max(addresses.start)..file.end.min(addresses.end);
            if !shared.is_empty() {
                let stretches = shared.start / STRETCH_BYTES..=shared.end / STRETCH_BYTES;
                self.taken.retain(|old| !stretches.contains(&old.number));
                self.overlaid.insert(shared);
            }
        }
    }
}

/// `None` if the process has ended, or does not let its memory be read.
fn glimpse(sample: &RawSample) -> Option<MappingEvent> {
    let address = sample.address - sample.address % GLIMPSE_BYTES;
    let mut bytes = vec![0; GLIMPSE_BYTES as usize];
    let memory = File::open(format!("/proc/{}/mem", sample.process)).ok()?;
    memory.read_exact_at(&mut bytes, address).ok()?;
    Some(MappingEvent {
        time_ns: ring::now_ns(),
        process: sample.process,
        change: MappingChange::Glimpse { address, bytes },
    })
}
