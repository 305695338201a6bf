//! Which compiler built the sampled code.

use super::modules::SampledModule;
use crate::binary::{Binary, Module, Producer};
use std::collections::BTreeMap;

/// The record with the most samples outside the system's folders, or else that of `main`.
pub fn producer(modules: &[SampledModule], program: Option<&Module>) -> Option<Producer> {
    let record = most_sampled(modules, program).or_else(|| record_of_main(program?))?;
    Some(Producer::read(&record))
}

fn most_sampled(modules: &[SampledModule], program: Option<&Module>) -> Option<String> {
    let mut samples: BTreeMap<Option<String>, u64> = BTreeMap::new();
    for module in modules.iter().filter(|module| !module.is_system()) {
        let records = samples_by_record(module);
        if records.is_empty() && module.is(program) {
            // A program that records no compiler must not get that of a minor library.
            let all = module.by_offset.values().map(|tally| tally.total());
            samples.insert(None, all.sum());
        }
        for (record, count) in records {
            *samples.entry(Some(record)).or_default() += count;
        }
    }
    let (record, _) = samples.into_iter().max_by_key(|(_, count)| *count)?;
    record
}

fn samples_by_record(module: &SampledModule) -> BTreeMap<String, u64> {
    let mut samples = BTreeMap::new();
    let Some(binary) = module.binary() else {
        return samples;
    };
    let by_address: BTreeMap<u64, u64> = module
        .by_offset
        .iter()
        .filter_map(|(offset, tally)| Some((binary.address_of(*offset)?, tally.total())))
        .collect();
    let records = binary.producers(&Vec::from_iter(by_address.keys().copied()));
    for (record, count) in records.into_iter().zip(by_address.values()) {
        if let Some(record) = record {
            *samples.entry(record).or_default() += count;
        }
    }
    samples
}

/// For a program that leaves all its work to the system's libraries.
fn record_of_main(program: &Module) -> Option<String> {
    let binary = Binary::read(program.file()?).ok()?;
    let main = binary
        .functions()
        .iter()
        .find(|function| function.name() == "main")?;
    binary.producers(&[main.addresses.start]).pop()?
}
