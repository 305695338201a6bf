//! What DWARF's tree says of a function's name, and its line table of a file's contents.
//!
//! A mangled name says all. But gcc gives none to static functions, lambdas and OpenMP regions, so
//! their names are put together from the entries around them.

use super::function_names::{self, Declared};
use gimli::{AttributeValue, DebugInfoOffset, DwTag, DwoId, Reader, UnitOffset, UnitRef};
use std::{cell::RefCell, collections::HashMap, path::PathBuf, rc::Rc};

/// Bounds the way from an entry to its declaration and the scopes around it.
const MOST_STEPS: usize = 32;
const SCOPE_TAGS: [DwTag; 6] = [
    gimli::DW_TAG_subprogram,
    gimli::DW_TAG_namespace,
    gimli::DW_TAG_module,
    gimli::DW_TAG_class_type,
    gimli::DW_TAG_structure_type,
    gimli::DW_TAG_union_type,
];

/// For each function, namespace and class of a unit, the one around it.
type Parents = HashMap<usize, usize>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct UnitId {
    offset: usize,
    split: Option<DwoId>,
    /// A supplementary file counts its offsets anew, and has no supplement itself.
    has_supplement: bool,
}

impl UnitId {
    pub fn of<R: Reader<Offset = usize>>(unit: UnitRef<R>) -> Self {
        Self {
            offset: unit.header.offset().0,
            split: unit.dwo_id,
            has_supplement: unit.dwarf.sup().is_some(),
        }
    }
}

#[derive(Default)]
pub struct Declarations {
    parents: RefCell<HashMap<UnitId, Rc<Parents>>>,
}

/// The name of a scope, and whether it is a function.
struct Scope {
    declared: Declared,
    is_function: bool,
}

impl Declarations {
    /// `None` for an OpenMP region that does not tell its function.
    pub fn function<R>(&self, unit: UnitRef<R>, entry: usize) -> Option<Declared>
    where
        R: Reader<Offset = usize>,
    {
        let scope = self.scope(unit, entry, MOST_STEPS)?;
        Some(scope.declared).filter(|declared| !declared.name.is_empty())
    }

    fn scope<R>(&self, unit: UnitRef<R>, offset: usize, steps: usize) -> Option<Scope>
    where
        R: Reader<Offset = usize>,
    {
        let steps = steps.checked_sub(1)?;
        let entry = unit.entry(UnitOffset(offset)).ok()?;
        let text = |attribute| string(unit, entry.attr_value(attribute)?);
        let is_function = entry.tag() == gimli::DW_TAG_subprogram;
        let linkage = text(gimli::DW_AT_linkage_name).or(text(gimli::DW_AT_MIPS_linkage_name));
        let name = text(gimli::DW_AT_name);
        let mangled = linkage.as_ref().or(name.as_ref());
        if let Some(mut declared) = mangled.and_then(|it| function_names::of_mangled(it)) {
            declared.name += rust_arguments(&declared, name.as_deref());
            return Some(Scope {
                declared,
                is_function,
            });
        }
        let origin = entry
            .attr_value(gimli::DW_AT_abstract_origin)
            .or(entry.attr_value(gimli::DW_AT_specification));
        if let Some(origin) = origin {
            return self.referred(unit, origin, steps);
        }
        let parent = self.parents(unit).get(&offset).copied();
        let around = parent.and_then(|parent| self.scope(unit, parent, steps));
        let is_local = !is_function || name.as_ref().is_some_and(|it| it.starts_with("operator"));
        Some(within(
            around,
            name.unwrap_or_default(),
            is_function,
            is_local,
        ))
    }

    /// Link-time optimisation and dwz refer to entries of other units.
    fn referred<R>(&self, unit: UnitRef<R>, to: AttributeValue<R>, steps: usize) -> Option<Scope>
    where
        R: Reader<Offset = usize>,
    {
        let in_other_unit = |dwarf: &gimli::Dwarf<R>, offset: DebugInfoOffset| {
            let mut headers = dwarf.units();
            while let Some(header) = headers.next().ok()? {
                if let Some(entry) = offset.to_unit_offset(&header) {
                    return self.scope(dwarf.unit(header).ok()?.unit_ref(dwarf), entry.0, steps);
                }
            }
            None
        };
        match to {
            AttributeValue::UnitRef(entry) => self.scope(unit, entry.0, steps),
            AttributeValue::DebugInfoRef(offset) => in_other_unit(unit.dwarf, offset),
            AttributeValue::DebugInfoRefSup(offset) => in_other_unit(unit.dwarf.sup()?, offset),
            _ => None,
        }
    }

    fn parents<R: Reader<Offset = usize>>(&self, unit: UnitRef<R>) -> Rc<Parents> {
        let read = || Rc::new(read_parents(unit).unwrap_or_default());
        let mut known = self.parents.borrow_mut();
        known.entry(UnitId::of(unit)).or_insert_with(read).clone()
    }
}

/// A class in a function, all in that class, and an OpenMP region take the function's name.
fn within(around: Option<Scope>, name: String, is_function: bool, is_local: bool) -> Scope {
    let is_region = function_names::is_outlined(&name);
    let mut declared = Declared {
        name: String::new(),
        is_local: false,
    };
    if let Some(around) = around {
        let is_in_function = around.is_function && (is_local || is_region);
        if around.declared.is_local || is_in_function {
            let declared = Declared {
                is_local: around.declared.is_local || !is_region,
                ..around.declared
            };
            return Scope {
                declared,
                is_function,
            };
        }
        declared = around.declared;
    }
    let own = function_names::respelled(function_names::before_outlining(&name));
    if !declared.name.is_empty() && !own.is_empty() {
        declared.name += "::";
    }
    declared.name += &own;
    Scope {
        declared,
        is_function,
    }
}

/// Rust's older mangling leaves out the arguments of a generic function, which its entry has.
fn rust_arguments<'a>(declared: &Declared, name: Option<&'a str>) -> &'a str {
    let arguments = name.and_then(|name| Some(&name[name.find('<')?..]));
    let is_missing = |arguments: &&str| {
        let own = name.unwrap_or_default().trim_end_matches(*arguments);
        !declared.is_local && !own.starts_with("operator") && declared.name.ends_with(own)
    };
    arguments.filter(is_missing).unwrap_or_default()
}

fn read_parents<R: Reader<Offset = usize>>(unit: UnitRef<R>) -> gimli::Result<Parents> {
    let mut parents = Parents::new();
    let mut open: Vec<(isize, usize)> = Vec::new();
    let mut entries = unit.entries_raw(None)?;
    while !entries.is_empty() {
        let depth = entries.next_depth();
        let offset = entries.next_offset().0;
        let Some(abbreviation) = entries.read_abbreviation()? else {
            continue;
        };
        entries.skip_attributes(abbreviation.attributes())?;
        while open.pop_if(|(outer, _)| *outer >= depth).is_some() {}
        if SCOPE_TAGS.contains(&abbreviation.tag()) {
            parents.extend(open.last().map(|(_, parent)| (offset, *parent)));
            open.push((depth, offset));
        }
    }
    Ok(parents)
}

/// The checksum of a source file, which clang and rustc write in DWARF 5.
pub fn md5_of<R: Reader>(unit: UnitRef<R>, file: &str) -> Option<[u8; 16]> {
    let header = unit.line_program.as_ref()?.header();
    let folder = unit.comp_dir.as_ref();
    let folder = folder.and_then(|folder| folder.to_string_lossy().ok());
    let is_it = |entry: &&gimli::FileEntry<R>| {
        let mut path = PathBuf::from(folder.as_deref().unwrap_or_default());
        let directory = entry.directory(header);
        path.extend(directory.and_then(|directory| string(unit, directory)));
        path.extend(string(unit, entry.path_name()));
        path == std::path::Path::new(file)
    };
    header.file_has_md5().then_some(())?;
    let md5 = *header.file_names().iter().find(is_it)?.md5();
    (md5 != [0; 16]).then_some(md5)
}

fn string<R: Reader>(unit: UnitRef<R>, value: AttributeValue<R>) -> Option<String> {
    let bytes = unit.attr_string(value).ok()?;
    Some(bytes.to_string_lossy().ok()?.into_owned())
}
