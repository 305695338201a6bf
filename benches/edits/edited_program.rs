//! A C program of many loops, and random edits to it. Each loop keeps its number through them.

use rand::{RngExt, rngs::StdRng};
use std::collections::HashMap;

const ARRAYS: [&str; 8] = ["u", "v", "w", "rho", "flux", "heat", "mass", "rhs"];
const FILES: usize = 3;
const FUNCTIONS_PER_FILE: usize = 4;

#[derive(Clone)]
pub struct Program {
    files: Vec<File>,
    next_number: usize,
}

#[derive(Clone)]
struct File {
    name: String,
    functions: Vec<Function>,
}

#[derive(Clone)]
struct Function {
    name: String,
    loops: Vec<Loop>,
}

#[derive(Clone)]
struct Loop {
    number: usize,
    /// Comment lines above it.
    comments: usize,
    statements: Vec<String>,
}

/// A loop as it stands in the source.
pub struct Written {
    pub number: usize,
    pub file: String,
    pub function: String,
    pub first: u32,
    pub last: u32,
    pub text: String,
}

pub struct Source {
    /// The text of each file, by name.
    pub files: HashMap<String, String>,
    pub loops: Vec<Written>,
}

/// Few operands and shapes, so that loops are as alike as a stencil code's.
fn statement(random: &mut StdRng) -> String {
    let [to, a, b] = [(); 3].map(|()| ARRAYS[random.random_range(0..ARRAYS.len())]);
    let weight = f64::from(random.random_range(1..50)) / 100.0;
    match random.random_range(0..3) {
        0 => format!("{to}[i] = {weight} * ({a}[i - 1] + {b}[i + 1]) + 1;"),
        1 => format!("{to}[i] = {weight} * {a}[i] + 0.5 * {b}[i] + 1;"),
        _ => format!("{to}[i] = {a}[i] / (2 + {weight} * {b}[i]) + 1;"),
    }
}

impl Program {
    pub fn new(random: &mut StdRng) -> Self {
        let mut program = Self {
            files: Vec::new(),
            next_number: 0,
        };
        for _ in 0..FILES {
            let mut functions = Vec::new();
            for _ in 0..FUNCTIONS_PER_FILE {
                let loops = (0..random.random_range(2..=5))
                    .map(|_| program.new_loop(random))
                    .collect();
                functions.push(Function {
                    name: program.new_name("step"),
                    loops,
                });
            }
            let name = program.new_name("part") + ".c";
            program.files.push(File { name, functions });
        }
        program
    }

    fn new_name(&mut self, stem: &str) -> String {
        self.next_number += 1;
        format!("{stem}{}", self.next_number)
    }

    fn new_loop(&mut self, random: &mut StdRng) -> Loop {
        self.next_number += 1;
        let statements = (0..random.random_range(1..=6))
            .map(|_| statement(random))
            .collect();
        Loop {
            number: self.next_number,
            comments: random.random_range(0..4),
            statements,
        }
    }

    /// One insertion, deletion, move or rename.
    pub fn edit(&mut self, random: &mut StdRng) {
        let new_loop = self.new_loop(random);
        let new_name = self.new_name("new");
        let [file, other_file] = [(); 2].map(|()| random.random_range(0..self.files.len()));
        let functions = &mut self.files[file].functions;
        let function = random.random_range(0..functions.len());
        let has_spare_function = functions.len() > 1;
        let loops = &mut functions[function].loops;
        let [at, to] = [(); 2].map(|()| random.random_range(0..loops.len()));
        match random.random_range(0..10) {
            0 | 1 => loops[at].comments = random.random_range(0..12),
            2 => loops.insert(at, new_loop),
            3 if loops.len() > 2 => drop(loops.remove(at)),
            3 => loops.push(new_loop),
            4 => {
                let moved = loops.remove(at);
                loops.insert(to, moved);
            }
            5 if loops[at].statements.len() > 2 => drop(loops[at].statements.pop()),
            5 => loops[at].statements.push(statement(random)),
            6 => functions[function].name = new_name,
            7 | 8 if has_spare_function => {
                let moved = functions.remove(function);
                let home = &mut self.files[other_file].functions;
                home.insert(random.random_range(0..=home.len()), moved);
            }
            _ => self.files[file].name = new_name + ".c",
        }
    }

    pub fn source(&self) -> Source {
        let arrays = ARRAYS.map(|name| format!("{name}[4096]")).join(", ");
        let mut source = Source {
            files: HashMap::new(),
            loops: Vec::new(),
        };
        let mut calls = String::new();
        for file in &self.files {
            let mut lines = vec![format!("extern double {arrays};")];
            for function in &file.functions {
                calls += &format!("void {0}(int); {0}(4000);\n", function.name);
                lines.extend([String::new(), format!("void {}(int n) {{", function.name)]);
                for found in &function.loops {
                    lines.extend((0..found.comments).map(|_| "    // A note.".to_owned()));
                    let first = lines.len();
                    lines.push("    for (int i = 1; i < n; i++) {".into());
                    lines.extend(
                        found
                            .statements
                            .iter()
                            .map(|statement| format!("        {statement}")),
                    );
                    lines.push("    }".into());
                    source.loops.push(Written {
                        number: found.number,
                        file: file.name.clone(),
                        function: function.name.clone(),
                        first: first as u32 + 1,
                        last: lines.len() as u32,
                        text: lines[first..].join("\n"),
                    });
                }
                lines.push("}".into());
            }
            source
                .files
                .insert(file.name.clone(), lines.join("\n") + "\n");
        }
        let main = format!(
            "double {arrays};\nint main(void) \
             {{\nfor (int step = 0; step < 1000; step++) {{\n{calls}}}\n}}\n"
        );
        source.files.insert("main.c".into(), main);
        source
    }
}
