//! What a call in a binary names, and which calls a function makes as its last act.

use super::{
    Binary, Symbol,
    instruction::{Flow, Instruction},
    processor, symbols,
};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolIndex, elf::Rela64, pod};
use std::collections::HashMap;

/// Where a call or a jump leads, by its instruction and the stub that it may go through.
pub enum Target {
    Address(u64),
    /// To the function whose address lies here.
    Slot(u64),
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Callee {
    /// By its address in the same binary.
    Local(u64),
    /// By its name. The loader has looked it up.
    Imported(String),
    /// Through a pointer.
    Unknown,
}

/// A jump into another function, which leaves no trace on the stack.
pub struct TailCall {
    pub address: u64,
    pub callee: Callee,
}

/// What the loader writes into a binary's slots.
pub struct Linkage {
    slots: HashMap<u64, Callee>,
}

impl Linkage {
    pub fn of(binary: &Binary) -> Self {
        Self {
            slots: slots(binary.file_bytes()).unwrap_or_default(),
        }
    }

    /// Of the call whose last byte lies at this address.
    pub fn callee(&self, binary: &Binary, call: u64) -> Callee {
        self.resolve(processor::target_of_call(binary, call + 1))
    }

    /// Of the call or jump that begins at this address.
    pub fn destination(&self, binary: &Binary, address: u64) -> Callee {
        self.resolve(processor::target_of_jump(binary, address))
    }

    pub fn name(&self, binary: &Binary, callee: &Callee) -> Option<String> {
        match callee {
            Callee::Local(address) => binary.function_at(*address).map(Symbol::name),
            Callee::Imported(name) => Some(name.clone()),
            Callee::Unknown => None,
        }
    }

    pub fn tail_calls(&self, binary: &Binary, function: &Symbol) -> Vec<TailCall> {
        let is_outside = |target: &u64| !function.addresses.contains(target);
        let leaves = |instruction: &Instruction| match &instruction.flow {
            Flow::Jump(targets) => targets.is_empty() || targets.iter().any(is_outside),
            Flow::Branch(target) => is_outside(target),
            Flow::Next | Flow::End => false,
        };
        let jumps = binary.instructions(function).into_iter().filter(leaves);
        let tail_call = |jump: Instruction| TailCall {
            address: jump.address,
            callee: self.destination(binary, jump.address),
        };
        jumps.map(tail_call).collect()
    }

    fn resolve(&self, target: Target) -> Callee {
        match target {
            Target::Address(address) => Callee::Local(address),
            Target::Slot(slot) => self.slots.get(&slot).cloned().unwrap_or(Callee::Unknown),
            Target::Unknown => Callee::Unknown,
        }
    }
}

/// The sections are read directly, since those of a static program belong to no symbol table.
fn slots(bytes: &[u8]) -> Option<HashMap<u64, Callee>> {
    let elf = object::File::parse(bytes).ok()?;
    let names = HashMap::<SymbolIndex, &str>::from_iter(
        elf.dynamic_symbols()
            .filter_map(|symbol| Some((symbol.index(), symbol.name().ok()?))),
    );
    let mut slots = HashMap::new();
    for name in [".rela.plt", ".rela.iplt", ".rela.dyn"] {
        let data = elf.section_by_name(name).and_then(|it| it.data().ok());
        let relocations = pod::slice_from_all_bytes::<Rela64<LittleEndian>>(data.unwrap_or(&[]));
        for relocation in relocations.unwrap_or_default() {
            let index = SymbolIndex(relocation.r_sym(LittleEndian, false) as usize);
            let callee = match names.get(&index) {
                Some(name) => Callee::Imported(symbols::demangle(name)),
                // A pointer that the program may change.
                None if name == ".rela.dyn" => continue,
                // It names the function that picks a variant for the processor.
                None => Callee::Local(relocation.r_addend.get(LittleEndian) as u64),
            };
            slots.insert(relocation.r_offset.get(LittleEndian), callee);
        }
    }
    Some(slots)
}

/// The addresses of what a file offers to others, by name.
pub fn exports(bytes: &[u8]) -> HashMap<String, u64> {
    let Ok(elf) = object::File::parse(bytes) else {
        return HashMap::new();
    };
    let defined = elf.dynamic_symbols().filter(ObjectSymbol::is_definition);
    defined
        .filter_map(|symbol| Some((symbols::demangle(symbol.name().ok()?), symbol.address())))
        .collect()
}
