//! A compiler's command line: its files, and the flags that are in force.

use std::fmt;

/// Options whose value is the next word.
const WITH_VALUE: &str = "-o -x -D -U -I -L -l -J -B -T -u -z -MF -MT -MQ -MJ -include -imacros \
    -isystem -iquote -idirafter -isysroot --sysroot -module -module-dir -target --param -mllvm \
    -Xclang -Xlinker -Xassembler -Xpreprocessor -dumpdir -dumpbase -fintrinsic-modules-path";
/// The starts of flags for files, messages and the linker, which say nothing of the code.
const NOT_ABOUT_CODE: &str = "-I -L -l -J -B -T -M -W -i -z -module --sysroot -Xlinker -dump \
    -pedantic -pipe -fdiagnostics -fcolor -fmessage -fintrinsic-modules-path -ffile-prefix-map \
    -fdebug-prefix-map -fmacro-prefix-map -fuse-ld -shared -static -rdynamic";
/// With one of these, a compiler writes no code.
const WRITES_NO_CODE: [&str; 5] = ["-E", "-M", "-MM", "-fsyntax-only", "-###"];
const SOURCE_ENDINGS: &str = "c i cc cp cpp cxx c++ ii f for ftn fpp f77 f90 f95 f03 f08";
/// A second one of these adds to the first.
const CUMULATIVE: [&str; 6] = ["sanitize", "plugin", "opt-info", "dump", "llvm", "offload"];

#[derive(Default)]
pub struct CommandLine {
    /// Empty if it only links, preprocesses or answers a question.
    pub sources: Vec<String>,
    pub output: Option<String>,
    pub links: bool,
    pub flags: Flags,
}

/// Each with its value, as in `-DN=4` and `-mllvm -unroll-count=2`.
#[derive(Debug, Clone, Default)]
pub struct Flags(Vec<String>);

/// How the flags that a compiler got fall short of those asked for.
#[derive(Debug, Clone, PartialEq)]
pub enum Shortfall {
    Missing(Vec<String>),
    Overridden { asked: String, by: String },
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

impl CommandLine {
    pub fn read<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        let mut line = Self {
            links: true,
            ..Self::default()
        };
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let value = is_among(WITH_VALUE, word).then(|| words.next()).flatten();
            match (word, value) {
                ("-c" | "-S", _) => line.links = false,
                ("-o", _) => line.output = value.map(str::to_owned),
                ("-x", _) => (),
                ("-D" | "-U", Some(name)) => line.flags.0.push(format!("{word}{name}")),
                ("--param", Some(value)) => line.flags.0.push(format!("{word}={value}")),
                (_, Some(value)) => line.flags.0.push(format!("{word} {value}")),
                _ if word.starts_with("-o") => line.output = Some(word[2..].to_owned()),
                _ if word.starts_with('-') => line.flags.0.push(word.to_owned()),
                _ if is_source(word) => line.sources.push(word.to_owned()),
                _ => (),
            }
        }
        if line.flags.iter().any(|flag| WRITES_NO_CODE.contains(&flag)) {
            line.sources.clear();
        }
        line
    }
}

fn is_source(word: &str) -> bool {
    word.rsplit_once('.')
        .is_some_and(|(_, ending)| is_among(SOURCE_ENDINGS, &ending.to_lowercase()))
}

impl Flags {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.iter().any(|own| own == flag)
    }

    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|flag| keep(flag)).cloned().collect())
    }

    /// Without those that a later one repeats or overrides.
    pub fn in_force(&self) -> Self {
        let mut kept: Vec<String> = Vec::new();
        for flag in &self.0 {
            kept.retain(|earlier| earlier != flag && !overrides(flag, earlier));
            kept.push(flag.clone());
        }
        Self(kept)
    }

    pub fn shortfall(&self, asked: &Self) -> Option<Shortfall> {
        let asked = asked.in_force();
        let missing = asked.only(|flag| !self.has(flag));
        if !missing.0.is_empty() {
            return Some(Shortfall::Missing(missing.0));
        }
        let in_force = self.in_force();
        asked.iter().find_map(|flag| {
            let by = in_force.iter().find(|other| overrides(other, flag))?;
            Some(Shortfall::Overridden {
                asked: flag.to_owned(),
                by: by.to_owned(),
            })
        })
    }
}

impl fmt::Display for Flags {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.join(" "))
    }
}

pub fn is_about_code(flag: &str) -> bool {
    // Intel's -ipo and -inline-… begin like -isystem and -include.
    let is_intels = flag.starts_with("-ip") || flag.starts_with("-inline");
    let is_other = NOT_ABOUT_CODE.split(' ').any(|it| flag.starts_with(it));
    is_intels || !(is_other || flag == "-w")
}

/// Whether it tunes the code, unlike a macro, a language standard or what every library gets.
pub fn is_tuning(flag: &str) -> bool {
    let is_for_libraries = ["-fpic", "-fpie", "-fvisibility"]
        .iter()
        .any(|start| flag.to_lowercase().starts_with(start));
    let starts = ["-O", "-f", "-m", "-q", "-x", "--param"];
    starts.iter().any(|start| flag.starts_with(start)) && !is_for_libraries
}

fn overrides(later: &str, earlier: &str) -> bool {
    later != earlier && setting(later).is_some_and(|own| Some(own) == setting(earlier))
}

/// What a flag sets, where the last flag to set it wins: `-fno-x`, `-fx` and `-fx=2` give `fx`.
fn setting(flag: &str) -> Option<String> {
    let before_value = |text: &str| text.split('=').next().unwrap_or_default().to_owned();
    if let Some(parameter) = flag.strip_prefix("--param=") {
        return Some(format!("param {}", before_value(parameter)));
    }
    let (letter, rest) = flag.strip_prefix('-')?.split_at_checked(1)?;
    match letter {
        "O" => Some("O".into()),
        // Intel's -xHost and -xCORE-AVX512.
        "x" if rest.starts_with(char::is_uppercase) || rest == "host" => Some("march".into()),
        "D" | "U" => Some(format!("D{}", before_value(rest))),
        "s" if rest.starts_with("td=") => Some("std".into()),
        "f" | "m" | "q" => {
            let name = rest.strip_prefix("no-").unwrap_or(rest);
            let adds_up = CUMULATIVE.iter().any(|start| name.starts_with(start));
            (!adds_up).then(|| format!("{letter}{}", before_value(name)))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(line: &str) -> Flags {
        CommandLine::read(line.split(' ')).flags
    }

    #[test]
    fn the_last_flag_for_a_setting_wins() {
        for (asked, later) in [
            ("-O1", "-O3"),
            ("-Ofast", "-O2"),
            ("-march=native", "-march=x86-64"),
            ("-xHost", "-march=core2"),
            ("-ffast-math", "-fno-fast-math"),
            ("-fno-tree-vectorize", "-ftree-vectorize"),
            ("-mavx2", "-mno-avx2"),
            ("-DN=4", "-UN"),
            ("--param=a=1", "--param=a=2"),
        ] {
            let overridden = Shortfall::Overridden {
                asked: asked.into(),
                by: later.into(),
            };
            let shortfall = |seen: String| flags(&seen).shortfall(&flags(asked));
            assert_eq!(shortfall(format!("{asked} {later}")), Some(overridden));
            assert_eq!(shortfall(format!("{asked} {later} {asked}")), None);
        }
    }

    #[test]
    fn added_flags_are_no_shortfall_and_missing_ones_are() {
        let asked = flags("-O2 -O3 -DN=4 -mllvm -a -fsanitize=address");
        let seen = "-O3 -D N=4 -DM -mllvm -a -mllvm -b -fsanitize=address -fsanitize=leak -Wall";
        assert_eq!(flags(seen).shortfall(&asked), None);
        assert_eq!(
            flags("-O2 -g").shortfall(&flags("-O2 -mfma")),
            Some(Shortfall::Missing(vec!["-mfma".into()]))
        );
    }

    #[test]
    fn only_a_line_that_writes_code_has_sources() {
        let sources = |line: &str| CommandLine::read(line.split(' ')).sources;
        assert_eq!(sources("-MD -MT x.c -c a.F90 -o a.c.o"), ["a.F90"]);
        assert!(sources("-MM a.c").is_empty() && sources("a.o -o a").is_empty());
    }
}
