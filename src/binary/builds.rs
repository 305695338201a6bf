//! Whether two recordings ran the same binaries.

use super::{Backing, Module, Recording};

/// A file with less than this share of the samples may come and go, as a script's helpers do.
const NOTABLE_SHARE: f64 = 0.05;

/// A file that one recording mapped and another did not.
struct OwnFile<'a> {
    module: &'a Module,
    share: f64,
}

impl Recording {
    /// A binary that ran here in place of one that ran in `earlier`.
    pub fn replacement_since(&self, earlier: &Self) -> Option<&Module> {
        let gone = own_files(earlier, self);
        let replaces = |new: &OwnFile, old: &OwnFile| {
            if new.module.path == old.module.path {
                new.share > 0.0 || old.share > 0.0
            } else {
                // A link may have come to point elsewhere.
                new.share >= NOTABLE_SHARE && old.share >= NOTABLE_SHARE
            }
        };
        own_files(self, earlier)
            .into_iter()
            .find(|new| gone.iter().any(|old| replaces(new, old)))
            .map(|new| new.module)
    }
}

fn own_files<'a>(recording: &'a Recording, other: &Recording) -> Vec<OwnFile<'a>> {
    let counts = recording.samples_by_module();
    let all = recording.samples().max(1);
    let mut files = Vec::new();
    for (module, count) in recording.modules.iter().zip(counts) {
        let is_file = matches!(module.backing, Backing::File(_) | Backing::Lost { .. });
        if is_file && !other.modules.iter().any(|it| it.is_same_build(module)) {
            let share = count as f64 / all as f64;
            files.push(OwnFile { module, share });
        }
    }
    files
}
