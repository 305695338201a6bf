//! Finds the text in which DWARF says what compiled a piece of code.

use super::dwarf::Dwarf;
use gimli::{AttributeValue, DebugInfoOffset, DwAt, Reader, UnitOffset, UnitRef};
use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashMap},
};

/// Where Intel's compilers keep their command line.
const INTEL_FLAGS: DwAt = DwAt(0x3b01);
/// What gcc calls itself when it optimises at link time.
const LINK_TIME: &str = "GNU GIMPLE";
/// A copy of a function is this many references from its declaration at most.
const MOST_REFERENCES: usize = 8;

/// The text that `Producer::read` takes. `None` for a unit that no compiler wrote.
pub fn of_unit<R: Reader>(unit: UnitRef<R>) -> Option<String> {
    let root = unit.entry(unit.header.root_offset()).ok()?;
    let text = |name| {
        let value = unit.attr_string(root.attr_value(name)?).ok()?;
        Some(value.to_string_lossy().ok()?.into_owned())
    };
    let producer = text(gimli::DW_AT_producer).filter(|text| !text.starts_with("GNU AS"))?;
    let flags = text(INTEL_FLAGS).unwrap_or_default();
    Some(format!("{producer} {flags}"))
}

/// That of the source file from which each instruction stems.
///
/// After link-time optimisation the code lies in other units than its source: gcc's say only
/// "GNU GIMPLE" and the linker's flags. Its functions still refer to the units that declare them.
pub fn at(dwarf: &Dwarf, addresses: &[u64]) -> Vec<Option<String>> {
    let mut declaring_units = DeclaringUnits::default();
    let sources = LazyCell::new(|| of_link_time_sources(dwarf));
    let record_at = |address: &u64| {
        let unit = dwarf.unit_at(*address)?;
        let mut frames = dwarf.find_frames(*address).ok()?;
        while let Ok(Some(frame)) = frames.next() {
            let origin = frame.dw_die_offset.and_then(|entry| origin(unit, entry));
            if let Some(record) = origin.and_then(|origin| declaring_units.record(unit, origin)) {
                return Some(record);
            }
        }
        let own = of_unit(unit)?;
        if !own.starts_with(LINK_TIME) {
            return Some(own);
        }
        // The function was made by the compiler, or dwz has moved its declaration.
        match sources.len() {
            0 => Some(own),
            1 => sources.first().cloned(),
            _ => None,
        }
    };
    addresses.iter().map(record_at).collect()
}

fn of_link_time_sources(dwarf: &Dwarf) -> BTreeSet<String> {
    let is_source = |record: &String| !record.starts_with(LINK_TIME) && record.contains(" -flto");
    let mut records = BTreeSet::new();
    let read = dwarf.for_each_unit(|unit| records.extend(of_unit(unit).filter(is_source)));
    read.ok();
    records
}

/// The declaration of a function, if that is in another unit.
fn origin<R: Reader<Offset = usize>>(
    unit: UnitRef<R>,
    mut entry: UnitOffset,
) -> Option<DebugInfoOffset> {
    // The units of split DWARF are not among those of the binary.
    if unit.dwo_id.is_some() {
        return None;
    }
    for _ in 0..MOST_REFERENCES {
        let function = unit.entry(entry).ok()?;
        match function.attr_value(gimli::DW_AT_abstract_origin)? {
            AttributeValue::UnitRef(next) => entry = next,
            AttributeValue::DebugInfoRef(origin) => return Some(origin),
            _ => return None,
        }
    }
    None
}

#[derive(Default)]
struct DeclaringUnits {
    /// Of all units, in order.
    starts: Vec<DebugInfoOffset>,
    records: HashMap<DebugInfoOffset, Option<String>>,
}

impl DeclaringUnits {
    /// Of the unit that holds `entry`. `from` is any unit of the same binary.
    fn record<R: Reader<Offset = usize>>(
        &mut self,
        from: UnitRef<R>,
        entry: DebugInfoOffset,
    ) -> Option<String> {
        let sections = from.dwarf;
        if self.starts.is_empty() {
            let mut headers = sections.units();
            while let Ok(Some(header)) = headers.next() {
                self.starts.extend(header.debug_info_offset());
            }
        }
        let begun = self.starts.partition_point(|start| *start <= entry);
        let start = *self.starts[..begun].last()?;
        let read = || {
            let header = sections.debug_info.header_from_offset(start).ok()?;
            of_unit(sections.unit(header).ok()?.unit_ref(sections))
        };
        self.records.entry(start).or_insert_with(read).clone()
    }
}
