//! Paths on the user's disk to files in memory.

use super::{File, ImportError, MAX_UPLOAD_BYTES};
use std::{fs, io::Read, path::Path};

pub fn read_path(path: &Path) -> Result<Vec<File>, ImportError> {
    let name = path.display().to_string();
    let failed = |error: std::io::Error| ImportError::invalid(&name, error);
    let file = fs::File::open(path).map_err(failed)?;
    let limit = MAX_UPLOAD_BYTES as u64;
    let mut bytes = Vec::new();
    // A pipe states no size, so the read is bounded too.
    if file.metadata().map_err(failed)?.len() > limit
        || file.take(limit + 1).read_to_end(&mut bytes).map_err(failed)? > MAX_UPLOAD_BYTES
    {
        return Err(ImportError::too_many_bytes(&name));
    }
    Ok(vec![File { path: name, bytes }])
}
