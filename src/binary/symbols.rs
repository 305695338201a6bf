//! Where the functions of an ELF file begin and end, stripped or not.

use gimli::{BaseAddresses, CieOrFde, EhFrame, RunTimeEndian, UnwindSection};
use object::{
    File, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SymbolKind,
};
use std::{collections::HashSet, ops::Range};

/// The runtimes' functions that never return, by their whole names.
const NEVER_RETURN: [&str; 5] = ["abort", "exit", "_exit", "_Exit", "longjmp"];
/// More of them, by the start of their names.
const NEVER_RETURN_PREFIXES: [&str; 12] = [
    "__assert_fail",
    "__stack_chk_fail",
    "__cxa_throw",
    "__cxa_rethrow",
    "__clang_call_terminate",
    "_Unwind_Resume",
    "_ZSt9terminatev",
    "_gfortran_runtime_error",
    "_gfortran_os_error",
    "_gfortran_stop_",
    "_gfortran_error_stop_",
    "for_stop_core",
];

const STUB_SECTIONS: [&str; 4] = [".plt", ".plt.sec", ".plt.got", ".iplt"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symbol {
    pub addresses: Range<u64>,
    linker_name: Option<String>,
}

impl Symbol {
    pub(super) fn linker_name(&self) -> Option<&str> {
        self.linker_name.as_deref()
    }

    pub fn name(&self) -> String {
        self.linker_name.as_deref().map_or_else(
            || format!("[unnamed at {:#x}]", self.addresses.start),
            demangle,
        )
    }

    pub(super) fn has_name(&self) -> bool {
        self.linker_name.is_some()
    }

    /// Whether its name says that it is the seldom run part of another function.
    pub(super) fn is_cold(&self) -> bool {
        (self.linker_name.as_ref())
            .is_some_and(|name| name.split('.').skip(1).any(|it| it == "cold"))
    }

    /// Whether it is a section of the stubs through which libraries are called.
    pub(super) fn is_stubs(&self) -> bool {
        let name = self.linker_name.as_deref().unwrap_or_default();
        STUB_SECTIONS.contains(&name.trim_matches(['[', ']']))
    }

    /// Whether it is the empty function that a loader calls so that debuggers can stop there.
    pub(super) fn is_loader_hook(&self) -> bool {
        self.linker_name.as_deref() == Some("_dl_debug_state")
    }

    pub(super) fn is_main(&self) -> bool {
        self.linker_name.as_deref() == Some("main")
    }
}

pub fn demangle(name: &str) -> String {
    if let Some((module, procedure)) = name
        .strip_prefix("__")
        .and_then(|rest| rest.split_once("_MOD_"))
    {
        return format!("{module}::{procedure}");
    }
    if let Some(path) = super::function_names::rust_path(name) {
        return path;
    }
    // Without the prefix, a C function named `f` would be read as the type `float`.
    let cpp = name
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(name).ok()?.demangle().ok());
    cpp.flatten().unwrap_or_else(|| name.to_owned())
}

pub struct Symbols {
    pub named: Vec<Symbol>,
    /// From the unwind tables, which stripping leaves in place.
    unnamed: Vec<Symbol>,
    /// Functions that never return, and the slots of the global offset table that point to such.
    pub dead_ends: HashSet<u64>,
}

impl Symbols {
    pub fn of(elf: &File, debug_file: Option<&File>) -> Self {
        let mut named = named_functions(elf);
        named.extend(debug_file.map(named_functions).unwrap_or_default());
        let is_dead_end =
            |symbol: &&Symbol| symbol.linker_name.as_deref().is_some_and(never_returns);
        let local = named
            .iter()
            .filter(is_dead_end)
            .map(|symbol| symbol.addresses.start);
        let dead_ends = local
            .chain(dead_end_slots(elf).unwrap_or_default())
            .collect();
        Self {
            named: in_order(named),
            unnamed: in_order(unwind_ranges(elf).unwrap_or_default()),
            dead_ends,
        }
    }

    /// Those without a name too, by address.
    pub fn all(&self) -> Vec<&Symbol> {
        let lacks_name = |it: &&Symbol| symbol_at(&self.named, it.addresses.start).is_none();
        let mut all = Vec::from_iter(
            self.named
                .iter()
                .chain(self.unnamed.iter().filter(lacks_name)),
        );
        all.sort_by_key(|symbol| symbol.addresses.start);
        all
    }

    pub fn at(&self, address: u64) -> Option<&Symbol> {
        symbol_at(&self.named, address).or_else(|| symbol_at(&self.unnamed, address))
    }
}

fn symbol_at(symbols: &[Symbol], address: u64) -> Option<&Symbol> {
    let begun = symbols.partition_point(|symbol| symbol.addresses.start <= address);
    symbols[..begun]
        .last()
        .filter(|symbol| symbol.addresses.contains(&address))
}

/// Of several names for one address, the plainest stays: `malloc`, not `__libc_malloc`.
fn in_order(mut symbols: Vec<Symbol>) -> Vec<Symbol> {
    let plainness = |symbol: &Symbol| {
        symbol
            .linker_name
            .as_ref()
            .map(|name| (name.starts_with('_'), name.len()))
    };
    symbols.sort_by_key(|symbol| (symbol.addresses.start, plainness(symbol)));
    symbols.dedup_by_key(|symbol| symbol.addresses.start);
    symbols
}

fn named_functions(elf: &File) -> Vec<Symbol> {
    let is_function =
        |symbol: &object::Symbol| symbol.kind() == SymbolKind::Text && !symbol.is_undefined();
    let mut functions: Vec<_> = elf
        .symbols()
        .chain(elf.dynamic_symbols())
        .filter(is_function)
        .collect();
    functions.sort_by_key(ObjectSymbol::address);
    // Handwritten assembly often states no size.
    let end_of_unsized = |symbol: &object::Symbol| {
        let section = elf.section_by_index(symbol.section_index()?).ok()?;
        let section_end = section.address().saturating_add(section.size());
        let next = functions.partition_point(|other| other.address() <= symbol.address());
        let next_start = functions.get(next).map_or(u64::MAX, ObjectSymbol::address);
        Some(section_end.min(next_start))
    };
    let symbols = functions.iter().filter_map(|symbol| {
        let end = if symbol.size() > 0 {
            symbol.address().checked_add(symbol.size())
        } else {
            end_of_unsized(symbol)
        };
        Some(Symbol {
            addresses: symbol.address()..end?,
            linker_name: Some(symbol.name().ok()?.to_owned()),
        })
    });
    symbols.chain(stub_sections(elf)).collect()
}

/// The stubs through which libraries are called have no symbols, so each section counts as one.
fn stub_sections(elf: &File) -> Vec<Symbol> {
    let as_symbol = |name| {
        let section = elf.section_by_name(name)?;
        Some(Symbol {
            addresses: section.address()..section.address().checked_add(section.size())?,
            linker_name: Some(format!("[{name}]")),
        })
    };
    STUB_SECTIONS.into_iter().filter_map(as_symbol).collect()
}

fn unwind_ranges(elf: &File) -> Option<Vec<Symbol>> {
    let section = elf.section_by_name(".eh_frame")?;
    let endian = if elf.is_little_endian() {
        RunTimeEndian::Little
    } else {
        RunTimeEndian::Big
    };
    let frames = EhFrame::new(section.data().ok()?, endian);
    let bases = BaseAddresses::default().set_eh_frame(section.address());
    let mut entries = frames.entries(&bases);
    let mut symbols = Vec::new();
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(frame) = partial.parse(EhFrame::cie_from_offset)
        {
            symbols.push(Symbol {
                addresses: frame.initial_address()..frame.end_address(),
                linker_name: None,
            });
        }
    }
    Some(symbols)
}

fn dead_end_slots(elf: &File) -> Option<Vec<u64>> {
    let table = elf.dynamic_symbol_table()?;
    let slots = elf.dynamic_relocations()?.filter_map(|(slot, relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else {
            return None;
        };
        never_returns(table.symbol_by_index(index).ok()?.name().ok()?).then_some(slot)
    });
    Some(slots.collect())
}

fn never_returns(name: &str) -> bool {
    NEVER_RETURN.contains(&name)
        || NEVER_RETURN_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
        || (name.starts_with("_ZSt") && name.contains("__throw_"))
}
