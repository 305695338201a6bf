//! The rules of one module's functions, each read when a stack first meets it.

use super::{
    eh_frame::{Described, EhFrame, Section},
    image::Image,
    rule::Rule,
};
use crate::binary::{InstructionSet, Module, processor};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};
use std::{cell::OnceCell, ops::Range};

/// How much of a function without unwind tables is read for its prologue.
const PROLOGUE_BYTES: u64 = 512;

pub struct Table {
    set: InstructionSet,
    image: Image,
    segments: Vec<Segment>,
    eh_frame: Option<EhFrame>,
    /// The addresses of the named functions, in order. Only code without tables needs them.
    symbols: OnceCell<Vec<Range<u64>>>,
    /// In order.
    known: Vec<Function>,
}

struct Segment {
    offsets: Range<u64>,
    address: u64,
}

pub struct Function {
    /// In the file.
    pub offsets: Range<u64>,
    rules: Vec<Rule>,
    /// The offsets of the last bytes of the calls that have been checked.
    calls: Vec<u64>,
}

impl Table {
    pub fn of(module: &Module) -> Option<Self> {
        let image = Image::of(module)?;
        let cache = ReadCache::new(image.clone());
        let elf = object::File::parse(&cache).ok()?;
        let set = InstructionSet::of(elf.architecture());
        let set = set.filter(|_| set == InstructionSet::HOST)?;
        let section = |name| {
            let section = elf.section_by_name(name)?;
            let (offset, length) = section.file_range()?;
            Some(Section {
                address: section.address(),
                bytes: image.bytes(offset, length)?,
            })
        };
        let segments = elf.segments().map(|segment| {
            let (offset, length) = segment.file_range();
            Segment {
                offsets: offset..offset.saturating_add(length),
                address: segment.address(),
            }
        });
        Some(Self {
            segments: segments.collect(),
            eh_frame: section(".eh_frame").map(|it| EhFrame::new(it, section(".eh_frame_hdr"))),
            symbols: OnceCell::new(),
            known: Vec::new(),
            set,
            image,
        })
    }

    pub fn function_at(&mut self, offset: u64) -> Option<&Function> {
        let index = self.index_of(offset)?;
        Some(&self.known[index])
    }

    /// The same, if a call ends with the byte at this offset. That unmasks a wrong return address.
    pub fn caller_at(&mut self, offset: u64) -> Option<&Function> {
        let index = self.index_of(offset)?;
        let function = &mut self.known[index];
        if !function.calls.contains(&offset) {
            let start = (offset + 1).checked_sub(processor::LONGEST_CALL_BYTES)?;
            if !self
                .set
                .ends_with_call(&self.image.bytes(start, offset + 1 - start)?)
            {
                return None;
            }
            function.calls.push(offset);
        }
        Some(function)
    }

    fn index_of(&mut self, offset: u64) -> Option<usize> {
        let begun = self.known.partition_point(|it| it.offsets.start <= offset);
        if begun > 0 && offset < self.known[begun - 1].offsets.end {
            return Some(begun - 1);
        }
        let function = self.read(offset)?;
        let start = function.offsets.start;
        let index = self.known.partition_point(|it| it.offsets.start < start);
        // An entry in the midst of another function may hide that one from the search above.
        if self
            .known
            .get(index)
            .is_none_or(|it| it.offsets != function.offsets)
        {
            self.known.insert(index, function);
        }
        Some(index)
    }

    fn read(&self, offset: u64) -> Option<Function> {
        let mut segments = self.segments.iter();
        let segment = segments.find(|segment| segment.offsets.contains(&offset))?;
        let shift = segment.address.wrapping_sub(segment.offsets.start);
        let address = offset.wrapping_add(shift);
        let in_tables = self
            .eh_frame
            .as_ref()
            .and_then(|it| it.function_at(address));
        let described = in_tables.or_else(|| self.by_prologue(address, shift))?;
        let Range { start, end } = described.addresses;
        Some(Function {
            offsets: start.wrapping_sub(shift)..end.wrapping_sub(shift),
            rules: described.rules,
            calls: Vec::new(),
        })
    }

    /// For handwritten assembly. `shift` is an address less its offset.
    fn by_prologue(&self, address: u64, shift: u64) -> Option<Described> {
        let symbols = self.symbols.get_or_init(|| symbols(&self.image));
        let begun = symbols.partition_point(|symbol| symbol.start <= address);
        let symbol = symbols[..begun].last().filter(|it| address < it.end)?;
        let length = PROLOGUE_BYTES.min(symbol.end - symbol.start);
        let code = self.image.bytes(symbol.start.wrapping_sub(shift), length)?;
        Some(Described {
            addresses: symbol.clone(),
            rules: self.set.rules_of_prologue(&code),
        })
    }
}

impl Function {
    pub fn rule_at(&self, offset: u64) -> Option<&Rule> {
        let within = offset.wrapping_sub(self.offsets.start);
        let begun = self.rules.partition_point(|rule| rule.from <= within);
        self.rules[..begun].last()
    }
}

/// Those that state their size.
fn symbols(image: &Image) -> Vec<Range<u64>> {
    let cache = ReadCache::new(image.clone());
    let Ok(elf) = object::File::parse(&cache) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for symbol in elf.symbols().chain(elf.dynamic_symbols()) {
        if symbol.kind() == SymbolKind::Text && symbol.size() > 0 && !symbol.is_undefined() {
            found.push(symbol.address()..symbol.address().saturating_add(symbol.size()));
        }
    }
    found.sort_unstable_by_key(|addresses| addresses.start);
    found
}
