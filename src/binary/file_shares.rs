//! Shares samples out among the source files that were compiled.

use super::{Binary, Recording, debug_info};
use crate::model::symbols::is_header;
use std::collections::BTreeMap;

impl Recording {
    /// Of all samples, for the user's own code. A header's code counts for the file that it was
    /// inlined into, and for none if it was not inlined.
    pub fn shares_by_file(&self) -> BTreeMap<String, f64> {
        let mut shares = BTreeMap::new();
        let all = self.samples() as f64;
        for &index in &self.users_modules {
            let counts = self.counts.iter().filter(|it| it.position.module == index);
            let file = self.module(index).and_then(|module| module.file());
            let binary = file.and_then(|file| Binary::read(file).ok());
            let Some(binary) = binary else { continue };
            for count in counts {
                let address = binary.address_of(count.position.offset);
                if let Some(file) = address.and_then(|address| source_at(&binary, address)) {
                    *shares.entry(file).or_default() += count.samples as f64 / all;
                }
            }
        }
        shares
    }
}

fn source_at(binary: &Binary, address: u64) -> Option<String> {
    let frames = binary.debug_info()?.frames(address);
    let mut files = frames.iter().filter_map(|frame| frame.file);
    files.rfind(|file| !is_header(file)).map(debug_info::tidy)
}
