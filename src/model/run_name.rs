//! The name that a profile gets unless its user gives it one.

use super::{Run, base_name, figures::shortened, labels};

/// Those that looplens chooses for a file, or gives to an upload without a name.
const UNTELLING_FILES: [&str; 5] = [
    "looplens-profile",
    "profile",
    "ranks",
    "upload",
    "pasted text",
];
const LONGEST_FILE: usize = 60;

impl Run {
    /// Its program, compiler, optimisation level and memory.
    pub fn usual_name(&self, program: &str) -> String {
        let label = |key| self.labels.get(key).map(String::as_str);
        let level = label(labels::FLAGS)
            .and_then(|flags| flags.split(' ').rfind(|flag| flag.starts_with("-O")));
        let words = [
            Some(base_name(program)),
            label(labels::COMPILER),
            level,
            label(labels::MEMORY),
        ];
        Vec::from_iter(words.into_iter().flatten()).join(" ")
    }

    /// To tell it from a namesake: `app clang (before)`. `None` for a name that its user chose.
    pub fn name_with_file(&self, path: &str) -> Option<String> {
        // Joined ranks are known by their folder.
        let folder = path.strip_suffix(super::ranks::JOINED_FILE);
        let path = folder.and_then(|it| it.strip_suffix('/')).unwrap_or(path);
        let file = base_name(path).trim_end_matches(".json");
        let program = self.name.split(' ').next()?;
        let is_usual = !self.command.is_empty() && self.name == self.usual_name(program);
        (is_usual && !file.is_empty() && !UNTELLING_FILES.contains(&file))
            .then(|| format!("{} ({})", self.name, shortened(file, LONGEST_FILE)))
    }
}
