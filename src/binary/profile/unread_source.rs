//! Says which hot loops were named without their source.

use crate::{
    binary::source::Unread,
    model::{Warning, WarningKind},
};
use std::collections::BTreeSet;

const MOST_FILES_NAMED: usize = 5;

#[derive(Default)]
pub struct UnreadSources {
    files: BTreeSet<(String, Unread)>,
}

impl UnreadSources {
    pub fn note(&mut self, file: &str, why: Unread) {
        self.files.insert((file.to_owned(), why));
    }

    pub fn warning_of(&self, which_loops: &str) -> Option<Warning> {
        let named = self.files.iter().take(MOST_FILES_NAMED);
        let mut parts = Vec::from_iter(named.map(|(file, why)| format!("{file} {}", said(*why))));
        if self.files.len() > MOST_FILES_NAMED {
            parts.push(format!("and {} more", self.files.len() - MOST_FILES_NAMED));
        }
        (!parts.is_empty()).then(|| {
            WarningKind::UnreadSource.saying(format!(
                "Some {which_loops} are named from debug information alone, so their lines may be \
                 off and they have no source text or fingerprint: {}.",
                parts.join("; ")
            ))
        })
    }
}

fn said(why: Unread) -> &'static str {
    match why {
        Unread::Missing => "cannot be read",
        Unread::NotSource => "is no C, C++, Fortran or Rust file of at most 16 MiB",
        Unread::Newer => "is newer than the binary",
        Unread::OtherChecksum => "differs from the file that was compiled",
    }
}
