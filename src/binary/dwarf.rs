//! The DWARF of one binary, put together from all the files that hold a part of it.

use super::debug_files::{self, DebugFile, DebugFiles};
use addr2line::{Context, FrameIter, Location, LookupContinuation, LookupResult};
use gimli::{DwarfPackage, DwoId, EndianSlice, RunTimeEndian, SectionId, UnitRef};
use memmap2::Mmap;
use object::{Object, ObjectSection, ReadRef};
use std::{
    borrow::Cow,
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

pub type Slice<'a> = EndianSlice<'a, RunTimeEndian>;
type Sections<'a> = gimli::Dwarf<Slice<'a>>;

/// `'static` here stands for the life of `storage`. No method lets it out.
pub struct Dwarf {
    context: Context<Slice<'static>>,
    sections: Arc<Sections<'static>>,
    packages: OnceCell<Vec<DwarfPackage<Slice<'static>>>>,
    binary: PathBuf,
    files: DebugFiles,
    missing: RefCell<BTreeSet<PathBuf>>,
    /// Last, so that it is dropped after all that points into it.
    storage: Storage,
}

impl Dwarf {
    /// `main` is the binary itself or its separate debug file.
    pub fn load(binary: &Path, main: DebugFile, files: DebugFiles) -> Option<Self> {
        let storage = Storage::default();
        let mut missing = BTreeSet::new();
        let elf = storage.elf(main.bytes)?;
        let mut sections = Sections::load(|id| storage.section(&elf, Some(id.name()))).ok()?;
        match files.supplement(&main.path, &elf) {
            Ok(Some(file)) => {
                let supplement = storage.elf(file.bytes)?;
                let load = |id: SectionId| storage.section(&supplement, Some(id.name()));
                sections.load_sup(load).ok()?;
            }
            Ok(None) => {}
            Err(path) => missing.extend([path]),
        }
        sections.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let sections = Arc::new(sections);
        Some(Self {
            context: Context::from_arc_dwarf(sections.clone()).ok()?,
            sections,
            packages: OnceCell::new(),
            binary: binary.to_owned(),
            files,
            missing: RefCell::new(missing),
            storage,
        })
    }

    pub fn find_location(&self, address: u64) -> gimli::Result<Option<Location<'_>>> {
        self.context.find_location(address)
    }

    /// The innermost frame first.
    pub fn find_frames(
        &self,
        address: u64,
    ) -> gimli::Result<FrameIter<'_, impl gimli::Reader<Offset = usize> + '_>> {
        self.complete(self.context.find_frames(address))
    }

    /// The unit whose code lies at an address. The offsets of its frames count from its start.
    pub fn unit_at(&self, address: u64) -> Option<UnitRef<'_, impl gimli::Reader<Offset = usize>>> {
        self.complete(self.context.find_dwarf_and_unit(address))
    }

    /// Visits every unit, a split one in place of its skeleton.
    pub fn for_each_unit(&self, mut visit: impl FnMut(UnitRef<Slice>)) -> gimli::Result<()> {
        let mut headers = self.sections.units();
        while let Some(header) = headers.next()? {
            let unit = self.sections.unit(header)?;
            let skeleton = unit.unit_ref(&self.sections);
            let split = unit.dwo_id.zip(split_file(skeleton));
            if let Some(sections) = split.and_then(|(id, path)| self.split_sections(id, path))
                && let Some(header) = sections.units().next()?
            {
                let mut whole = sections.unit(header)?;
                whole.copy_relocated_attributes(&unit);
                whole.comp_dir = whole.comp_dir.or(unit.comp_dir);
                visit(whole.unit_ref(&sections));
            } else {
                visit(skeleton);
            }
        }
        Ok(())
    }

    /// The files that were needed so far, and are gone or belong to another build.
    pub fn missing_files(&self) -> Vec<PathBuf> {
        self.missing.borrow().iter().cloned().collect()
    }

    /// Gives a lookup the split units that it asks for.
    fn complete<L>(&self, mut lookup: LookupResult<L>) -> L::Output
    where
        L: LookupContinuation<Buf = Slice<'static>>,
    {
        loop {
            match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    let path = load.path.map(|name| joined(load.comp_dir, name));
                    let sections = path.and_then(|path| self.split_sections(load.dwo_id, path));
                    lookup = continuation.resume(sections.map(Arc::new));
                }
            }
        }
    }

    /// `written` is where the compiler put the unit's `.dwo` file.
    fn split_sections(&self, id: DwoId, written: PathBuf) -> Option<Sections<'static>> {
        let packages = self.packages.get_or_init(|| {
            let paths = [debug_files::package_path(&self.binary)];
            let files = self.files.candidates(&paths);
            files.filter_map(|file| self.package(file)).collect()
        });
        let packed = packages
            .iter()
            .find_map(|package| package.find_cu(id, &self.sections).ok()?);
        let found = packed.or_else(|| {
            let paths = debug_files::split_paths(&self.binary, &written);
            let mut files = self.files.candidates(&paths);
            files.find_map(|file| self.loose_sections(id, file))
        });
        if found.is_none() {
            self.missing.borrow_mut().insert(written);
        }
        found
    }

    fn package(&self, file: DebugFile) -> Option<DwarfPackage<Slice<'static>>> {
        let elf = self.storage.elf(file.bytes)?;
        let load = |id: SectionId| self.storage.section(&elf, id.dwo_name());
        DwarfPackage::load(load, Slice::new(&[], endian(&elf))).ok()
    }

    fn loose_sections(&self, id: DwoId, file: DebugFile) -> Option<Sections<'static>> {
        let elf = self.storage.elf(file.bytes)?;
        let mut sections = Sections::load(|id| self.storage.section(&elf, id.dwo_name())).ok()?;
        sections.make_dwo(&self.sections);
        // Types may have units of their own, before the one with the code.
        let mut headers = sections.units();
        while let Some(header) = headers.next().ok()? {
            if sections.unit(header).ok()?.dwo_id == Some(id) {
                let from_unit = header.debug_info_offset()?.0..;
                let all = gimli::Section::reader(&sections.debug_info);
                sections.debug_info = all.range_from(from_unit).into();
                return Some(sections);
            }
        }
        None
    }
}

/// Where the compiler wrote the `.dwo` files of a binary.
pub fn split_files<'a, R: ReadRef<'a>>(elf: &object::File<'a, R>) -> anyhow::Result<Vec<PathBuf>> {
    let owned = gimli::DwarfSections::load(|id| section_bytes(elf, Some(id.name())))?;
    let sections = owned.borrow(|bytes| Slice::new(bytes, endian(elf)));
    let mut paths = Vec::new();
    let mut headers = sections.units();
    while let Some(header) = headers.next()? {
        paths.extend(split_file(sections.unit(header)?.unit_ref(&sections)));
    }
    Ok(paths)
}

fn split_file(skeleton: UnitRef<Slice>) -> Option<PathBuf> {
    let name = skeleton.attr_string(skeleton.dwo_name().ok()??).ok()?;
    Some(joined(skeleton.comp_dir, name))
}

fn joined(folder: Option<Slice>, name: Slice) -> PathBuf {
    let folder = folder.map_or(&[][..], |folder| folder.slice());
    Path::new(OsStr::from_bytes(folder)).join(OsStr::from_bytes(name.slice()))
}

fn endian<'a, R: ReadRef<'a>>(elf: &object::File<'a, R>) -> RunTimeEndian {
    if elf.is_little_endian() {
        RunTimeEndian::Little
    } else {
        RunTimeEndian::Big
    }
}

/// Empty if there is no such section.
fn section_bytes<'a, R: ReadRef<'a>>(
    elf: &object::File<'a, R>,
    name: Option<&str>,
) -> object::Result<Cow<'a, [u8]>> {
    let is_it = |section: &object::Section<'a, '_, R>| section.name().ok() == name;
    // gcc gives each unit of a type a section of its own, all under one name.
    let mut namesakes = elf.sections().filter(is_it);
    let first = namesakes.next().or_else(|| elf.section_by_name(name?));
    let mut bytes = first.map_or(Ok(Cow::default()), |it| it.uncompressed_data())?;
    for section in namesakes {
        bytes.to_mut().extend(&*section.uncompressed_data()?);
    }
    Ok(bytes)
}

/// Owns the mapped files and unpacked sections that a `Dwarf` points into.
#[derive(Default)]
struct Storage(RefCell<Vec<Arc<dyn AsRef<[u8]>>>>);

impl Storage {
    fn keep(&self, owner: impl AsRef<[u8]> + 'static) -> &'static [u8] {
        let owner: Arc<dyn AsRef<[u8]>> = Arc::new(owner);
        let bytes = std::ptr::from_ref((*owner).as_ref());
        self.0.borrow_mut().push(owner);
        // SAFETY: the bytes neither move nor change until the storage is dropped, and `Dwarf`,
        // which owns it, lends them for no longer than it lives itself.
        unsafe { &*bytes }
    }

    fn elf(&self, file: Mmap) -> Option<object::File<'static>> {
        object::File::parse(self.keep(file)).ok()
    }

    fn section(
        &self,
        elf: &object::File<'static>,
        name: Option<&str>,
    ) -> anyhow::Result<Slice<'static>> {
        let bytes = match section_bytes(elf, name)? {
            Cow::Borrowed(bytes) => bytes,
            Cow::Owned(unpacked) => self.keep(unpacked),
        };
        Ok(Slice::new(bytes, endian(elf)))
    }
}
