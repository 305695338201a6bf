//! Watches a command's processes for ranks, and for signs that its work is done out of sight.

use super::{is_remote_launcher, numbering};
use crate::{
    binary::Recording,
    measure::{child::with_descendants, files},
    model::base_name,
};
use std::{
    collections::BTreeMap,
    fs,
    time::{Duration, Instant},
};

const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How many of a launch's ranks share this node.
const LOCAL_SIZES: [&str; 2] = ["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"];

#[derive(Debug, Default, Clone)]
pub struct Sighting {
    /// Why some or all of the work was not seen.
    pub elsewhere: Option<String>,
}

pub struct Lookout {
    began: Instant,
    next: Duration,
    rank_of_process: BTreeMap<u32, u32>,
    elsewhere: Option<String>,
    /// A rank's own program inherits its variables, and is not expected to hold the other ranks.
    is_in_a_rank: bool,
}

impl Default for Lookout {
    fn default() -> Self {
        let own = numbering(|name| std::env::var(name).ok());
        Self {
            began: Instant::now(),
            next: Duration::ZERO,
            rank_of_process: BTreeMap::new(),
            elsewhere: None,
            is_in_a_rank: own.is_some_and(|(_, size)| size != Some(1)),
        }
    }
}

impl Lookout {
    pub fn look(&mut self, pid: u32) {
        let elapsed = self.began.elapsed();
        if elapsed < self.next {
            return;
        }
        self.next = elapsed + elapsed.min(LONGEST_PAUSE);
        for process in with_descendants(pid) {
            if !self.rank_of_process.contains_key(&process) {
                self.look_at(process);
            }
        }
    }

    fn look_at(&mut self, process: u32) {
        let program = fs::read_link(format!("/proc/{process}/exe")).unwrap_or_default();
        self.note_program(&program.to_string_lossy());
        let environment = files::text(format!("/proc/{process}/environ"));
        let variable = |name: &str| {
            let mut pairs = environment.split('\0').filter_map(|it| it.split_once('='));
            pairs
                .find(|(key, _)| *key == name)
                .map(|(_, value)| value.to_owned())
        };
        let launched = numbering(variable).filter(|(_, size)| *size > Some(1));
        let Some((rank, size)) = launched.filter(|_| !self.is_in_a_rank) else {
            return;
        };
        self.rank_of_process.insert(process, rank);
        let here = LOCAL_SIZES
            .iter()
            .find_map(|name| variable(name)?.parse::<u32>().ok());
        if let Some((here, size)) = here.zip(size).filter(|(here, size)| here < size) {
            self.elsewhere = Some(format!(
                "{} of its {size} ranks ran on other nodes",
                size - here
            ));
        }
    }

    fn note_program(&mut self, program: &str) {
        if is_remote_launcher(program) {
            let name = base_name(program);
            self.elsewhere = Some(format!(
                "it called {name}, which has a daemon start the program"
            ));
        }
    }

    /// Tells the recording which of its processes were ranks.
    pub fn finish(mut self, recording: Option<&mut Recording>) -> Sighting {
        if let Some(recording) = recording {
            for module in &recording.modules {
                self.note_program(&module.path.to_string_lossy());
            }
            recording.rank_of_process = self.rank_of_process;
            recording.node = super::node_name();
        }
        Sighting {
            elsewhere: self.elsewhere,
        }
    }
}
