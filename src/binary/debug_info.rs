//! What DWARF says about an address, and the source files that it names.

use super::{
    Container,
    declarations::{self, Declarations, UnitId},
    dwarf::Dwarf,
    function_names::Declared,
    source::{self, BuiltFrom, SourceFile, Unread},
};
use crate::model::base_name;
use elsa::FrozenMap;
use std::sync::Arc;
use std::{
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

/// Parts of the paths of languages' own libraries, and of those that run the user's kernels.
const FRAMEWORK_FOLDERS: [&str; 12] = [
    "/include/c++/",
    "/lib/gcc/",
    "/lib64/gcc/",
    "/lib/clang/",
    "/rustc/",
    "/rustlib/src/",
    "/registry/src/",
    "/RAJA/",
    "/Eigen/src/",
    "/thrust/",
    "/tbb/",
    "/pstl/",
];
/// Kokkos is often built in the user's tree, under any folder.
const FRAMEWORK_FILES: [&str; 2] = ["Kokkos_", "KokkosExp_"];
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/include/", "/usr/local/include/"];

pub struct DebugInfo {
    pub dwarf: Dwarf,
    /// When the binary was written.
    built: Option<SystemTime>,
    container: Option<Arc<Container>>,
    declarations: Declarations,
    functions: FrozenMap<(UnitId, usize), Box<Option<Declared>>>,
    sources: FrozenMap<String, Box<Result<SourceFile, Unread>>>,
}

/// A function, or one inlined copy of it, and the line in it that an instruction stems from.
#[derive(Debug, Clone, Copy)]
pub struct SourceFrame<'a> {
    /// Tells the copies within one function apart.
    pub scope: Option<usize>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl DebugInfo {
    pub fn new(dwarf: Dwarf, built: Option<SystemTime>, container: Option<Arc<Container>>) -> Self {
        Self {
            dwarf,
            built,
            container,
            declarations: Declarations::default(),
            functions: FrozenMap::new(),
            sources: FrozenMap::new(),
        }
    }

    pub fn covers(&self, address: u64) -> bool {
        matches!(self.dwarf.find_location(address), Ok(Some(_)))
    }

    /// The function first, then what was inlined into it, and so on inwards.
    pub fn frames(&self, address: u64) -> Vec<SourceFrame<'_>> {
        let Ok(mut found) = self.dwarf.find_frames(address) else {
            return Vec::new();
        };
        let mut frames = Vec::new();
        while let Ok(Some(frame)) = found.next() {
            let location = frame.location.as_ref();
            frames.push(SourceFrame {
                scope: frame.dw_die_offset.map(|offset| offset.0),
                file: location.and_then(|location| location.file),
                line: location
                    .and_then(|location| location.line)
                    .filter(|line| *line > 0),
                column: location.and_then(|location| location.column),
            });
        }
        frames.reverse();
        frames
    }

    /// The function of one of the frames at an address.
    pub fn declared(&self, address: u64, frame: &SourceFrame) -> Option<&Declared> {
        let unit = self.dwarf.unit_at(address)?;
        let entry = frame.scope?;
        let key = (UnitId::of(unit), entry);
        let find = || Box::new(self.declarations.function(unit, entry));
        let known = self.functions.get(&key);
        known
            .unwrap_or_else(|| self.functions.insert(key, find()))
            .as_ref()
    }

    /// The innermost of these frames' functions that has a name of the user's.
    pub fn function(&self, address: u64, frames: &[SourceFrame]) -> Option<String> {
        let mut inside_out = frames.iter().rev();
        let declared = inside_out.find_map(|frame| self.declared(address, frame))?;
        Some(declared.name.clone())
    }

    /// A file that the code at this address stems from, unless it has changed since.
    pub fn source(&self, file: &str, address: u64) -> Result<&SourceFile, Unread> {
        let read = || {
            let unit = self.dwarf.unit_at(address);
            let built_from = BuiltFrom {
                md5: unit.and_then(|unit| declarations::md5_of(unit, file)),
                before: self.built,
            };
            let source = Box::new(source::read(file, self.container.as_deref(), built_from));
            self.sources.insert(file.to_owned(), source)
        };
        let source = self.sources.get(file).unwrap_or_else(read);
        source.as_ref().map_err(|unread| *unread)
    }
}

/// Without the `.` and `..` by which compilers' spellings of one path differ.
pub fn tidy(file: &str) -> String {
    let mut path = PathBuf::new();
    for part in Path::new(file).components() {
        if part == Component::ParentDir && path.file_name().is_some() && !path.is_symlink() {
            path.pop();
        } else {
            path.push(part);
        }
    }
    path.to_string_lossy().into_owned()
}

/// Whether a file belongs to the system, the compiler or a framework, rather than to the user.
pub fn is_library(file: &str) -> bool {
    is_framework(file) || SYSTEM_FOLDERS.iter().any(|folder| file.contains(folder))
}

pub fn is_framework(file: &str) -> bool {
    let name = base_name(file);
    FRAMEWORK_FOLDERS.iter().any(|folder| file.contains(folder))
        || FRAMEWORK_FILES.iter().any(|start| name.starts_with(start))
}
