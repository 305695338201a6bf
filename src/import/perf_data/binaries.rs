//! Finds the very builds that a recording names.

use crate::binary::{Backing, FileId, HeldBinary, Module};
use linux_perf_data::PerfFile;
use std::{
    collections::HashMap,
    env,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

const NOT_FOUND: &str = "the build that ran is not at that path, beside the recording, or in perf's \
    build-id cache; `perf archive` carries it to another machine";
const MAY_BE_REBUILT: &str =
    "it is gone or newer than the recording, which holds no build id of it";

pub struct Binaries {
    /// By path. perf notes those of the files that have samples.
    build_ids: HashMap<Vec<u8>, Vec<u8>>,
    folder: PathBuf,
    recorded: SystemTime,
    known: HashMap<(PathBuf, Option<Vec<u8>>), Module>,
}

impl Binaries {
    pub fn of(file: &PerfFile, path: &Path) -> anyhow::Result<Self> {
        let noted = file.build_ids()?.into_values();
        Ok(Self {
            build_ids: noted.map(|it| (it.path, it.build_id)).collect(),
            folder: path.parent().unwrap_or(path).to_owned(),
            recorded: path.metadata()?.modified()?,
            known: HashMap::new(),
        })
    }

    pub fn module(&mut self, name: &[u8], build_id: Option<Vec<u8>>) -> Module {
        let path = PathBuf::from(OsStr::from_bytes(name));
        let key = (path, build_id.or_else(|| self.build_ids.get(name).cloned()));
        if let Some(module) = self.known.get(&key) {
            return module.clone();
        }
        let (path, id) = &key;
        let without_file = |backing| Module {
            path: path.clone(),
            backing,
        };
        let module = match name {
            b"[vdso]" | b"[vsyscall]" => without_file(Backing::Kernel),
            _ if !name.starts_with(b"/") || name.starts_with(b"//") => {
                without_file(Backing::Memory)
            }
            _ => self
                .find(path, id.as_deref())
                .map(Module::of_file)
                .unwrap_or_else(|| {
                    let reason = if id.is_some() {
                        NOT_FOUND
                    } else {
                        MAY_BE_REBUILT
                    }
                    .to_owned();
                    let unknown = FileId::Inode {
                        device: 0,
                        number: 0,
                    };
                    without_file(Backing::Lost {
                        id: id.clone().map_or(unknown, FileId::Build),
                        reason,
                    })
                }),
        };
        self.known.insert(key, module.clone());
        module
    }

    fn find(&self, path: &Path, build_id: Option<&[u8]>) -> Option<HeldBinary> {
        let Some(id) = build_id.filter(|id| !id.is_empty()) else {
            let is_older = path.metadata().ok()?.modified().ok()? <= self.recorded;
            return HeldBinary::open(path).ok().filter(|_| is_older);
        };
        let home_cache = env::home_dir().map(|home| home.join(".debug"));
        let cache = env::var_os("PERF_BUILDID_DIR")
            .map(PathBuf::from)
            .or(home_cache);
        let entry = format!(
            ".build-id/{}/{}",
            hex::encode(&id[..1]),
            hex::encode(&id[1..])
        );
        let places = [
            Some(path.to_owned()),
            path.file_name().map(|name| self.folder.join(name)),
            cache.map(|it| it.join(&entry).join("elf")),
            Some(Path::new("/usr/lib").join(&entry)),
        ];
        let mut opened = places
            .iter()
            .flatten()
            .flat_map(|it| HeldBinary::open_as(it, path, None));
        opened.find(|binary| binary.build_id() == Some(id))
    }
}
