//! Readable names for launches, the same in every build of a file.

use crate::import::{ImportError, limits::Tally};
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

pub struct Names<'a> {
    by_case: HashMap<Case<'a>, String>,
}

impl<'a> Names<'a> {
    pub fn new(path: &str, cases: impl Iterator<Item = Case<'a>>) -> Result<Self, ImportError> {
        let mut by_case = HashMap::new();
        let mut uses: HashMap<String, usize> = HashMap::new();
        let mut tally = Tally::default();
        for case in cases {
            let name = by_case.entry(case).or_insert_with(|| {
                let name = case.short_name();
                *uses.entry(name.clone()).or_default() += 1;
                name
            });
            tally.add_text(name);
            tally.check(path)?;
        }
        for (case, name) in by_case.iter_mut().filter(|(_, name)| uses[*name] > 1) {
            if let Some((_, Some(launch))) = case.symbol_and_launch() {
                *name += &format!(" (launch {launch})");
            }
        }
        Ok(Self { by_case })
    }

    /// The names of one build's rows, numbered where even the launch does not tell them apart.
    pub fn unique(&self, cases: impl Iterator<Item = Case<'a>>) -> Vec<String> {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        let numbered = |case| {
            let name = &self.by_case[&case];
            let count = uses.entry(name).or_default();
            *count += 1;
            if *count == 1 {
                name.clone()
            } else {
                format!("{name} #{count}")
            }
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
    let mut name = Bounded {
        text: String::new(),
    };
    symbol
        .structured_demangle(
            &mut name,
            &DemangleOptions::new().no_params().no_return_type(),
        )
        .ok()?;
    Some(name.text)
}

/// Fails once it is longer than `LONGEST_NAME`.
struct Bounded {
    text: String,
}

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        if self.text.len() > LONGEST_NAME {
            Err(fmt::Error)
        } else {
            Ok(())
        }
    }
}
