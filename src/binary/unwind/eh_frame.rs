//! Reads the rules of one function from a module's `.eh_frame`.

use super::rule::{FrameAddress, PRESERVED, RETURN_ADDRESS, Rule, STACK_POINTER, Saved, Slot, Sum};
use gimli::{
    BaseAddresses, CfaRule, CieOrFde, EhFrameHdr, EhFrameOffset, EndianSlice,
    FrameDescriptionEntry, LittleEndian, Operation, Register, RegisterRule, UnwindContext,
    UnwindExpression, UnwindSection, UnwindTableRow,
};
use std::ops::Range;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Frames<'a> = gimli::EhFrame<Bytes<'a>>;

const ADDRESS_BYTES: u8 = 8;
const ENCODING: gimli::Encoding = gimli::Encoding {
    address_size: ADDRESS_BYTES,
    format: gimli::Format::Dwarf32,
    version: 1,
};

pub struct Section {
    pub address: u64,
    pub bytes: Vec<u8>,
}

pub struct EhFrame {
    bytes: Vec<u8>,
    bases: BaseAddresses,
    index: Index,
}

enum Index {
    /// The linker's `.eh_frame_hdr`.
    Header(Vec<u8>),
    /// Statically linked programs have none.
    Own(Vec<Entry>),
}

struct Entry {
    start: u64,
    offset: usize,
}

pub struct Described {
    pub addresses: Range<u64>,
    pub rules: Vec<Rule>,
}

impl EhFrame {
    pub fn new(frames: Section, header: Option<Section>) -> Self {
        let mut bases = BaseAddresses::default().set_eh_frame(frames.address);
        let index = match header {
            Some(header) => {
                bases = bases.set_eh_frame_hdr(header.address);
                Index::Header(header.bytes)
            }
            None => Index::Own(entries(&frames_in(&frames.bytes), &bases)),
        };
        Self {
            bytes: frames.bytes,
            bases,
            index,
        }
    }

    pub fn function_at(&self, address: u64) -> Option<Described> {
        let frames = frames_in(&self.bytes);
        let entry = self.entry_at(&frames, address)?;
        let start = entry.initial_address();
        let mut rules = Vec::new();
        // What a signal interrupted has not called its handler.
        if !entry.is_signal_trampoline() {
            let mut context = UnwindContext::new();
            let mut rows = entry.rows(&frames, &self.bases, &mut context).ok()?;
            while let Some(row) = rows.next_row().ok()? {
                rules.push(rule(row, start, &frames));
            }
        }
        Some(Described {
            addresses: start..entry.end_address(),
            rules,
        })
    }

    fn entry_at<'a>(
        &'a self,
        frames: &Frames<'a>,
        address: u64,
    ) -> Option<FrameDescriptionEntry<Bytes<'a>>> {
        let bases = &self.bases;
        let entry = match &self.index {
            Index::Header(bytes) => {
                let header = EhFrameHdr::new(bytes, LittleEndian);
                let header = header.parse(bases, ADDRESS_BYTES).ok()?;
                let table = header.table()?;
                table.fde_for_address(frames, bases, address, Frames::cie_from_offset)
            }
            Index::Own(entries) => {
                let begun = entries.partition_point(|entry| entry.start <= address);
                let offset = EhFrameOffset(entries[..begun].last()?.offset);
                frames.fde_from_offset(bases, offset, Frames::cie_from_offset)
            }
        };
        entry.ok().filter(|entry| entry.contains(address))
    }
}

fn frames_in(bytes: &[u8]) -> Frames<'_> {
    let mut frames = Frames::new(bytes, LittleEndian);
    if cfg!(target_arch = "aarch64") {
        frames.set_vendor(gimli::Vendor::AArch64);
    }
    frames
}

fn entries(frames: &Frames, bases: &BaseAddresses) -> Vec<Entry> {
    let mut found = Vec::new();
    let mut entries = frames.entries(bases);
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(entry) = partial.parse(Frames::cie_from_offset)
        {
            found.push(Entry {
                start: entry.initial_address(),
                offset: entry.offset(),
            });
        }
    }
    found.sort_by_key(|entry| entry.start);
    found
}

fn rule(row: &UnwindTableRow<usize>, start: u64, frames: &Frames) -> Rule {
    let mut saved = Vec::new();
    for (Register(number), rule) in row.registers() {
        let register = u8::try_from(*number).unwrap_or(u8::MAX);
        let slot = match rule {
            _ if register != RETURN_ADDRESS && !PRESERVED.contains(&register) => continue,
            RegisterRule::SameValue => continue,
            RegisterRule::Offset(offset) => Slot::InFrame(*offset),
            RegisterRule::Expression(expression) => match operations(expression, frames)[..] {
                [only] => sum(only).map_or(Slot::Unknown, Slot::At),
                _ => Slot::Unknown,
            },
            _ => Slot::Unknown,
        };
        saved.push(Saved { register, slot });
    }
    Rule {
        from: row.start_address().wrapping_sub(start),
        frame: frame_address(row.cfa(), frames),
        saved,
    }
}

/// Of expressions, only those that compilers and linkers write.
fn frame_address(rule: &CfaRule<usize>, frames: &Frames) -> Option<FrameAddress> {
    let expression = match rule {
        CfaRule::RegisterAndOffset { register, offset } => {
            return Some(FrameAddress::Is(Sum {
                register: register.0.try_into().ok()?,
                offset: *offset,
            }));
        }
        CfaRule::Expression(expression) => expression,
    };
    match operations(expression, frames)[..] {
        [only] => sum(only).map(FrameAddress::Is),
        [first, Operation::Deref { .. }] => sum(first).map(FrameAddress::IsStoredAt),
        // A stub of the procedure linkage table. Only its first use pushes anything, and what it
        // pushes is no return address.
        [first, second, ..] if sum(second)?.register == RETURN_ADDRESS => sum(first)
            .filter(|sum| sum.register == STACK_POINTER)
            .map(FrameAddress::Is),
        _ => None,
    }
}

/// Empty if it cannot be read.
fn operations<'a>(
    expression: &UnwindExpression<usize>,
    frames: &Frames<'a>,
) -> Vec<Operation<Bytes<'a>>> {
    let read = || -> gimli::Result<_> {
        let mut all = Vec::new();
        let mut operations = expression.get(frames)?.operations(ENCODING);
        while let Some(operation) = operations.next()? {
            all.push(operation);
        }
        Ok(all)
    };
    read().unwrap_or_default()
}

fn sum(operation: Operation<Bytes>) -> Option<Sum> {
    match operation {
        Operation::RegisterOffset {
            register, offset, ..
        } => Some(Sum {
            register: register.0.try_into().ok()?,
            offset,
        }),
        _ => None,
    }
}
