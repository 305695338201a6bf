//! Tells builds with the same machine code from others.

use super::open_files;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind};
use sha2::{Digest, Sha256};
use std::path::Path;

/// Of these files' instructions, and of the names that they import. Data is left out, since it may
/// hold the build's folder, date and flags. `None` if none of the files has any code.
pub fn code_digest(files: &[&Path]) -> Option<[u8; 32]> {
    let mut digest = Sha256::new();
    let mut has_code = false;
    for file in files {
        let bytes = open_files::map(&open_files::open_regular(file).ok()?).ok()?;
        let elf = object::File::parse(&*bytes).ok()?;
        for section in elf.sections().filter(|it| it.kind() == SectionKind::Text) {
            digest.update(section.address().to_le_bytes());
            digest.update(section.data().ok()?);
            has_code = true;
        }
        for symbol in elf.dynamic_symbols().filter(ObjectSymbol::is_undefined) {
            digest.update(symbol.name_bytes().unwrap_or_default());
        }
    }
    has_code.then(|| digest.finalize().into())
}
