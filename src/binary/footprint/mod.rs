//! What a binary and its sources tell of a loop, for matching a compiler's remarks to it.

mod statement;

pub use statement::{Part, Point, Statement};

use super::{
    Binary, Producer, Symbol, Unread,
    dataflow::{Addends, Role},
    debug_info::{DebugInfo, SourceFrame},
    flow::Graph,
    instruction::{Instruction, Work},
    nest::Nest,
    own_lines::OwnLines,
};
use crate::model::{Loop, base_name, compiler::Release};
use std::collections::{BTreeMap, HashMap};

/// The narrowest access to memory that shows vectors at work.
const VECTOR_BYTES: u32 = 16;

/// Of all assembly loops that one source loop has in one function.
pub struct Footprint {
    /// Their positions among the loops that were given.
    pub loops: Vec<usize>,
    pub statement: Statement,
    /// The loop in a header that runs the statement.
    pub driver: Option<Statement>,
    /// As the linker knows it.
    pub function: Option<String>,
    pub compiler: Option<Release>,
    /// The source was edited after the build.
    pub is_edited: bool,
    pub code: LoopCode,
    pub vector_code: VectorCode,
}

/// The instructions of those assembly loops that have no other loop in them.
#[derive(Default)]
pub struct LoopCode {
    pub has_innermost_loop: bool,
    /// Besides the one that closes a loop.
    pub has_branch: bool,
    pub has_call: bool,
    has_store: bool,
    additions: usize,
    /// By a file's base name and a line in it, the line of the statement that leads there.
    lines: HashMap<String, BTreeMap<u32, Option<u32>>>,
}

/// What all of a function's instructions from a statement's lines show, sampled or not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum VectorCode {
    Absent,
    /// Such as moves between registers, which scalar code has too.
    Traces,
    Work,
}

impl LoopCode {
    fn tally(&mut self, instruction: &Instruction) {
        let dataflow = instruction.dataflow;
        self.has_store |= dataflow.access.is_some_and(|access| access.stores);
        match dataflow.role {
            Role::Call { .. } => self.has_call = true,
            Role::Arithmetic { addends, .. } if addends != Addends::default() => {
                self.additions += 1;
            }
            _ => (),
        }
    }

    /// gcc calls a sum vectorized when it only adds several numbers a pass, one after the other.
    pub fn may_be_sum_in_order(&self) -> bool {
        !self.has_store && !self.has_call && self.additions > 1
    }

    /// Whether an instruction stems from this line.
    pub fn stems_from(&self, file: &str, line: u32) -> bool {
        let lines = self.lines.get(base_name(file));
        lines.is_some_and(|lines| lines.contains_key(&line))
    }

    /// The line of the statement into which this one was inlined.
    pub fn caller_of(&self, file: &str, line: u32) -> Option<u32> {
        *self.lines.get(base_name(file))?.get(&line)?
    }
}

impl Binary {
    /// Loops without a source line, and those of other binaries, have none.
    pub fn footprints(&self, loops: &[Loop]) -> Vec<Footprint> {
        let Some(debug) = self.debug_info() else {
            return Vec::new();
        };
        let name = Some(self.name());
        let mut by_function: BTreeMap<u64, (&Symbol, Vec<usize>)> = BTreeMap::new();
        for (position, asm) in loops.iter().enumerate() {
            if asm.module == name
                && let Some(symbol) = header_of(asm).and_then(|header| self.function_at(header))
            {
                let entry = by_function.entry(symbol.addresses.start);
                let (_, positions) = entry.or_insert((symbol, Vec::new()));
                positions.push(position);
            }
        }
        let mut footprints = Vec::new();
        for (symbol, positions) in by_function.into_values() {
            footprints.extend(Decoded::of(self, debug, symbol).footprints(loops, &positions));
        }
        footprints
    }
}

fn header_of(asm: &Loop) -> Option<u64> {
    u64::from_str_radix(asm.asm_id.as_ref()?.strip_prefix("0x")?, 16).ok()
}

/// One function.
struct Decoded<'a> {
    binary: &'a Binary,
    debug: &'a DebugInfo,
    symbol: &'a Symbol,
    graph: Graph,
    nest: Nest,
    /// Where each of its packed instructions stems from.
    packed: Vec<(VectorCode, Vec<SourceFrame<'a>>)>,
}

impl<'a> Decoded<'a> {
    fn of(binary: &'a Binary, debug: &'a DebugInfo, symbol: &'a Symbol) -> Self {
        let instructions = binary.instructions(symbol);
        let packed = instructions
            .iter()
            .filter(|one| vector_code_of(one) != VectorCode::Absent)
            .map(|one| (vector_code_of(one), debug.frames(one.address)))
            .collect();
        let graph = Graph::of(instructions);
        Self {
            binary,
            debug,
            symbol,
            nest: Nest::of(&graph),
            graph,
            packed,
        }
    }

    fn footprints(&self, loops: &[Loop], positions: &[usize]) -> Vec<Footprint> {
        let mut by_name: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for &position in positions {
            let asm = &loops[position];
            if self.cycle_of(asm).is_some() {
                let name = (asm.location(), &asm.via);
                by_name.entry(name).or_default().push(position);
            }
        }
        let groups = by_name.into_values();
        let mut footprints = Vec::from_iter(groups.filter_map(|it| self.footprint(loops, it)));
        // A plain statement may hide a loop, which only the machine code shows.
        let statements = Vec::from_iter(footprints.iter().map(|it| it.statement.clone()));
        for footprint in &mut footprints {
            footprint.statement.leave_out(&statements);
        }
        footprints
    }

    fn cycle_of(&self, asm: &Loop) -> Option<usize> {
        let header = header_of(asm)?;
        let index = self.nest.owner[self.graph.block_at(header)?]?;
        (self.graph.address(self.nest.loops[index].header) == header).then_some(index)
    }

    fn footprint(&self, loops: &[Loop], positions: Vec<usize>) -> Option<Footprint> {
        let asm = &loops[*positions.first()?];
        let header = header_of(asm)?;
        let region = asm.regions.first()?;
        let mut lines = OwnLines::of(self.binary, asm)?;
        let mut code = LoopCode::default();
        for index in positions.iter().filter_map(|it| self.cycle_of(&loops[*it])) {
            self.add_code(index, &mut lines, &mut code);
        }
        let own_packed = self
            .packed
            .iter()
            .filter(|(_, frames)| lines.among(frames).is_some());
        let vector_code = own_packed.map(|(code, _)| *code).max();
        let source = self.debug.source(&region.file, header);
        let driver = asm.via.as_ref().and_then(|via| {
            let (file, line) = via.rsplit_once(':')?;
            let source = self.debug.source(file, header).ok();
            Some(Statement::loop_at(file, line.parse().ok()?, source))
        });
        let producer = self.binary.producers(&[header]).pop().flatten();
        Some(Footprint {
            loops: positions,
            statement: Statement::of(region, source.ok()),
            driver,
            function: self.symbol.linker_name().map(str::to_owned),
            compiler: producer.map(|record| Release::read(&Producer::read(&record).version)),
            is_edited: matches!(source, Err(Unread::Newer | Unread::OtherChecksum)),
            code,
            vector_code: vector_code.unwrap_or(VectorCode::Absent),
        })
    }

    fn add_code(&self, index: usize, lines: &mut OwnLines<'a>, code: &mut LoopCode) {
        if self.nest.level(index).has_nested_loops() {
            return;
        }
        code.has_innermost_loop = true;
        let branches = self.nest.own_blocks(index);
        let branches = branches.filter(|block| self.graph.blocks[*block].successors.len() > 1);
        code.has_branch |= branches.count() > 1;
        for block in self.nest.own_blocks(index) {
            for instruction in self.graph.code(block) {
                code.tally(instruction);
                let frames = self.debug.frames(instruction.address);
                let own_line = lines.among(&frames);
                for (file, line) in frames.iter().filter_map(|it| it.file.zip(it.line)) {
                    let lines = code.lines.entry(base_name(file).to_owned()).or_default();
                    // An accessor that several lines call stands for none of them.
                    let known = lines.entry(line).or_insert(own_line);
                    *known = known.filter(|_| *known == own_line);
                }
            }
        }
    }
}

fn vector_code_of(instruction: &Instruction) -> VectorCode {
    if !matches!(instruction.work, Work::Lanes(width) if width.packed) {
        return VectorCode::Absent;
    }
    let amount = instruction.effort.at_most().unwrap_or_default();
    if amount.flops > 0 || amount.bytes_loaded + amount.bytes_stored >= VECTOR_BYTES {
        VectorCode::Work
    } else {
        VectorCode::Traces
    }
}
