//! Readable names for launches, the same in every build of a file.

use cpp_demangle::{DemangleOptions, Symbol};
use std::{collections::HashMap, fmt};

/// Substitutions let a short symbol stand for a name of any length.
const LONGEST_NAME: usize = 2_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Case<'a> {
    /// `application/arguments`
    pub application: &'a str,
    /// Mangled, perhaps with `--` and the number of the launch.
    pub kernel: Option<&'a str>,
}

pub struct Names<'a>(HashMap<Case<'a>, String>);

impl<'a> Names<'a> {
    pub fn new(cases: impl Iterator<Item = Case<'a>>) -> Self {
        let mut names = HashMap::new();
        let mut uses: HashMap<String, usize> = HashMap::new();
        for case in cases {
            names.entry(case).or_insert_with(|| {
                let name = case.short_name();
                *uses.entry(name.clone()).or_default() += 1;
                name
            });
        }
        for (case, name) in names.iter_mut().filter(|(_, name)| uses[*name] > 1) {
            name.extend(
                case.symbol_and_launch()
                    .and_then(|(_, launch)| Some(format!(" (launch {})", launch?))),
            );
        }
        Self(names)
    }

    /// The names of one build's rows, numbered where even the launch does not tell them apart.
    pub fn unique(&self, cases: impl Iterator<Item = Case<'a>>) -> Vec<String> {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        let numbered = |case| match (
            &self.0[&case],
            *uses
                .entry(&self.0[&case])
                .and_modify(|n| *n += 1)
                .or_insert(1),
        ) {
            (name, 1) => name.clone(),
            (name, number) => format!("{name} #{number}"),
        };
        cases.map(numbered).collect()
    }
}

impl<'a> Case<'a> {
    fn symbol_and_launch(self) -> Option<(&'a str, Option<&'a str>)> {
        let kernel = self.kernel?;
        let numbered = kernel
            .rsplit_once("--")
            .filter(|(_, launch)| launch.parse::<u64>().is_ok());
        Some(numbered.map_or((kernel, None), |(symbol, launch)| (symbol, Some(launch))))
    }

    fn short_name(self) -> String {
        let application = self
            .application
            .trim_end_matches("/NO_ARGS")
            .replacen('/', " ", 1);
        match self.symbol_and_launch() {
            Some((symbol, _)) => format!(
                "{application}: {}",
                demangle(symbol).as_deref().unwrap_or(symbol)
            ),
            None => application,
        }
    }
}

fn demangle(symbol: &str) -> Option<String> {
    // Without the prefix, a C kernel named `f` would be read as the type `float`.
    let symbol = Symbol::new(symbol.starts_with("_Z").then_some(symbol)?).ok()?;
    let mut name = Bounded(String::new());
    symbol
        .structured_demangle(
            &mut name,
            &DemangleOptions::new().no_params().no_return_type(),
        )
        .ok()?;
    Some(name.0)
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_NAME {
            Err(fmt::Error)
        } else {
            Ok(())
        }
    }
}
