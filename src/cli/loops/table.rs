//! Loops for the terminal: a row of figures for each, and below it the rest in words.

use crate::model::{
    Level, Loop, base_name,
    code::{Bottleneck, Chain, ChainKind, InstructionMix, Stride, StrideKind},
    figures::{printable, shortened},
};

const WIDTH: usize = 120;
const INDENT: &str = "    ";
const LOCATION_CHARS: usize = 25;
const FUNCTION_CHARS: usize = 27;
const HEADINGS: [&str; 10] = [
    "Location", "Function", "Level", "Vec %", "Len %", "Flops", "Loaded", "Stored", "Cycles",
    "Bound by",
];

pub fn of(loops: &[Loop]) -> String {
    if loops.is_empty() {
        return "There are no loops.".to_owned();
    }
    let mut lines = vec![row(HEADINGS.map(str::to_owned))];
    for asm in loops {
        lines.push(row(cells(asm)));
        lines.extend(wrapped(&details(asm)));
    }
    let model = loops
        .iter()
        .find_map(|it| it.per_iteration.as_ref()?.model.as_ref());
    lines.push(String::new());
    lines.push("Flops, bytes and cycles are of one pass, without nested loops and callees.".into());
    lines
        .extend(model.map(|it| format!("Cycles are by {it}, with all data in the nearest cache.")));
    lines.join("\n")
}

fn row(cells: [String; 10]) -> String {
    let [
        location,
        function,
        level,
        ratio,
        length,
        flops,
        loaded,
        stored,
        cycles,
        bound,
    ] = cells;
    let row = format!(
        "{location:LOCATION_CHARS$}  {function:FUNCTION_CHARS$}  {level:10} {ratio:>5} {length:>5} \
         {flops:>6} {loaded:>6} {stored:>6} {cycles:>7}  {bound}"
    );
    row.trim_end().to_owned()
}

fn cells(asm: &Loop) -> [String; 10] {
    let fitted = |text: &str, most| shortened(&printable(text).replace('\n', " "), most);
    let figures = asm.per_iteration.as_deref().cloned().unwrap_or_default();
    let location = asm.location().or(asm.module.clone()).unwrap_or_default();
    let level = match asm.level {
        Some(Level::Single) => "single",
        Some(Level::Innermost) => "innermost",
        Some(Level::InBetween) => "in between",
        Some(Level::Outermost) => "outermost",
        None => "",
    };
    let bound_by = match figures.bound_by {
        Some(Bottleneck::Dependency) => "dependency",
        Some(Bottleneck::Divider) => "divider",
        Some(Bottleneck::Throughput) => "throughput",
        Some(Bottleneck::Other) | None => "",
    };
    let cell = |figure: Option<f64>, decimals| figure.map_or("-".into(), |it| number(it, decimals));
    [
        fitted(base_name(&location), LOCATION_CHARS),
        fitted(asm.function.as_deref().unwrap_or_default(), FUNCTION_CHARS),
        level.to_owned(),
        cell(asm.vec_ratio_pct, 0),
        cell(asm.vec_len_use_pct, 0),
        cell(figures.flops, 1),
        cell(figures.bytes_loaded, 1),
        cell(figures.bytes_stored, 1),
        cell(figures.cycles, 2),
        bound_by.to_owned(),
    ]
}

/// A whole number has no decimals.
fn number(value: f64, decimals: usize) -> String {
    let decimals = if value.fract() == 0.0 { 0 } else { decimals };
    format!("{value:.decimals$}")
}

/// Phrases that are not to be broken.
fn details(asm: &Loop) -> Vec<String> {
    let groups = [
        asm.mix.as_deref().map(mix).unwrap_or_default(),
        asm.strides.iter().map(stride).collect(),
        Vec::from_iter(asm.chain.map(chain)),
    ];
    let mut phrases = vec![format!("{}:", asm.asm_id.as_deref().unwrap_or_default())];
    for (title, group) in ["", "strides: ", "chain: "].into_iter().zip(groups) {
        for (position, phrase) in group.iter().enumerate() {
            let title = if position == 0 { title } else { "" };
            let mark = if position + 1 == group.len() {
                ';'
            } else {
                ','
            };
            phrases.push(format!("{title}{phrase}{mark}"));
        }
    }
    phrases.last_mut().map(String::pop);
    phrases
}

fn wrapped(phrases: &[String]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for phrase in phrases {
        match lines.last_mut() {
            Some(line) if line.chars().count() + phrase.chars().count() < WIDTH => {
                *line += &format!(" {phrase}");
            }
            Some(_) => lines.push(format!("{INDENT}{INDENT}{phrase}")),
            None => lines.push(format!("{INDENT}{phrase}")),
        }
    }
    lines
}

fn mix(mix: &InstructionMix) -> Vec<String> {
    let counts = [
        (mix.instructions, "instruction"),
        (mix.loads, "load"),
        (mix.stores, "store"),
        (mix.gathers, "gather"),
        (mix.adds, "add"),
        (mix.multiplies, "mul"),
        (mix.fused_multiply_adds, "FMA"),
        (mix.divides, "divide"),
        (mix.integer_divides, "integer divide"),
        (mix.calls, "call"),
    ];
    let mut phrases = Vec::new();
    for (count, noun) in counts {
        if let Some(count) = count.filter(|count| *count > 0.0) {
            let plural = if count == 1.0 { "" } else { "s" };
            phrases.push(format!("{} {noun}{plural}", number(count, 1)));
        }
    }
    if let Some((lanes, bits)) = mix.lanes.zip(mix.precision_bits) {
        phrases.push(format!("{} × {bits} bits", number(lanes, 1)));
    }
    phrases
}

fn stride(stride: &Stride) -> String {
    let kind = match (stride.kind, stride.bytes) {
        (StrideKind::Fixed, _) => "fixed".to_owned(),
        (StrideKind::Unit, Some(..0)) => "unit downwards".to_owned(),
        (StrideKind::Unit, _) => "unit".to_owned(),
        (StrideKind::Strided, Some(bytes)) => format!("strided by {bytes} bytes"),
        (StrideKind::Strided, None) => "strided".to_owned(),
        (StrideKind::Variable, _) => "variable".to_owned(),
        (StrideKind::Indirect, _) => "indirect".to_owned(),
        (StrideKind::Unknown, _) => "unknown".to_owned(),
    };
    format!("{} {kind}", number(stride.streams, 1))
}

fn chain(chain: Chain) -> String {
    let kind = match chain.kind {
        ChainKind::Sum => "sum",
        ChainKind::Recurrence => "recurrence",
        ChainKind::Pointers => "pointers",
        ChainKind::Other => "other",
    };
    match chain.count {
        1 => format!("{kind} of {}", chain.length),
        count => format!("{count} × {kind} of {}", chain.length),
    }
}
