//! Which files of a folder or archive are worth reading. The rest never leave the user's disk, and
//! are never stored.

use super::{
    File, ImportError, MAX_FILES, MAX_UPLOAD_BYTES, limits::Limit, patterns::patterns, ranks,
};
use crate::model::figures::shortened;
use std::io::Read;

// The upload page applies these patterns too, so they keep to what JavaScript reads alike.

/// The files of a MAQAO experiment or report that hold figures.
pub const MAQAO_FILES: &str = concat!(
    r"(^|/)(lprof_(loops|functions|npsu)\.csv|expert(_loops)?\.csv",
    r"|global(_metrics)?\.(csv|lua)|local_vars\.(csv|txt)",
    r"|input_manifest\.csv|config\.(lua|json)|[^/]+_cqa\.csv",
    r"|(index|loops|loops_index)\.html)$"
);
/// The rest of an experiment, which includes the application's source and the user's environment.
pub const MAQAO_CLUTTER: &str = concat!(
    r"(^|/)(env_[^/]*|lprof_[^/]*|last_command\.txt|content\.json)$",
    r"|(^|/)(static_data|OTTER|sources|binaries|cqa",
    r"|shared/(lprof|run_)[^/]*|tools/lprof[^/]*|[^/]+_one_html)/"
);
/// Anything else that may hold results.
pub const DATA_FILES: &str =
    r"\.(csv|tsv|txt|log|out|o[0-9]+|dat|json|xml|ya?ml|xlsx|goto|mkl|blis|atlas|veclib|acml)$";
/// Hidden files, and the shadows that macOS puts into archives.
pub const HIDDEN: &str = r"/\.[^/.]|(^|/)(\._|__MACOSX/)";

/// Larger files of other names are program output, not results.
pub const LARGEST_GUESS: u64 = 64 << 20;
const MOST_PASSED_OVER: usize = 5_000;
const LONGEST_PASSED_OVER: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Interest {
    Maqao,
    /// Kept if its content is recognised.
    Perhaps,
    None,
}

patterns! {
    IS_HIDDEN = HIDDEN;
    IS_MAQAO = MAQAO_FILES;
    IS_CLUTTER = MAQAO_CLUTTER;
    IS_DATA = DATA_FILES;
}

pub fn is_of_maqao(path: &str) -> bool {
    IS_MAQAO.is_match(path) || IS_CLUTTER.is_match(path)
}

pub fn interest(path: &str) -> Interest {
    if IS_HIDDEN.is_match(path) {
        Interest::None
    } else if IS_MAQAO.is_match(path) {
        Interest::Maqao
    } else if IS_DATA.is_match(path) && !IS_CLUTTER.is_match(path) {
        Interest::Perhaps
    } else {
        Interest::None
    }
}

/// The files picked so far, within the limits of one upload.
#[derive(Default)]
pub struct Selection {
    files: Vec<File>,
    bytes: usize,
    /// The files of ranks are joined, and not kept.
    jobs: ranks::Jobs,
    /// These stay as names without content, for a warning.
    passed_over: Vec<File>,
}

impl Selection {
    pub fn add(&mut self, file: File) -> Result<(), ImportError> {
        Limit::PathBytes.check(&shortened(&file.path, 100), file.path.len())?;
        if ranks::is_rank_file(&file) {
            return self.jobs.add(file);
        }
        self.bytes += file.bytes.len();
        if self.bytes > MAX_UPLOAD_BYTES {
            return Err(ImportError::too_many_bytes(&file.path));
        }
        if self.files.len() >= MAX_FILES {
            return Err(ImportError::too_many_files(&file.path));
        }
        self.files.push(file);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<File>, ImportError> {
        for joined in std::mem::take(&mut self.jobs).finish()? {
            self.add(joined)?;
        }
        if !self.files.is_empty() {
            self.files.append(&mut self.passed_over);
        }
        Ok(self.files)
    }

    pub fn pass_over(&mut self, path: &str) {
        if self.passed_over.len() < MOST_PASSED_OVER
            && !IS_HIDDEN.is_match(path)
            && !is_of_maqao(path)
        {
            let path = shortened(path, LONGEST_PASSED_OVER);
            self.passed_over.push(File {
                path,
                bytes: Vec::new(),
            });
        }
    }

    /// `size` is what the folder or archive claims, and `open` is called only for a file of
    /// interest.
    pub fn offer<R: Read>(
        &mut self,
        path: &str,
        size: u64,
        open: impl FnOnce() -> std::io::Result<R>,
    ) -> Result<(), ImportError> {
        let interest = interest(path);
        if interest == Interest::None || (interest == Interest::Perhaps && size > LARGEST_GUESS) {
            self.pass_over(path);
            return Ok(());
        }
        let file = self.load(path, size, open)?;
        if interest == Interest::Maqao || ranks::is_rank_file(&file) || super::is_recognised(&file)
        {
            self.add(file)
        } else {
            self.pass_over(path);
            Ok(())
        }
    }

    /// Reads no more than there is room for, whatever `size` claims.
    pub fn load<R: Read>(
        &self,
        path: &str,
        size: u64,
        open: impl FnOnce() -> std::io::Result<R>,
    ) -> Result<File, ImportError> {
        let room = (MAX_UPLOAD_BYTES - self.bytes) as u64;
        let mut bytes = Vec::new();
        if size <= room {
            bytes.reserve_exact(size as usize);
            open()
                .and_then(|reader| reader.take(room + 1).read_to_end(&mut bytes))
                .map_err(|error| ImportError::invalid(path, error))?;
        }
        if size.max(bytes.len() as u64) > room {
            Err(ImportError::too_many_bytes(path))
        } else {
            Ok(File {
                path: path.to_owned(),
                bytes,
            })
        }
    }
}
