//! A recording of `perf record`, as a run. It names files on this machine and they are opened, so
//! only a path that the user gave leads here, and never an upload.

mod binaries;
mod events;
mod records;

use super::{File, ImportError, stem};
use crate::{
    binary::{Profile, SampledRepeat},
    model::{
        Document, Run, WarningKind, base_name,
        figures::{listed, printable, shortened},
        labels,
    },
};
use anyhow::{Context, ensure};
use binaries::Binaries;
use events::Sampling;
use linux_perf_data::{PerfFile, PerfFileReader};
use std::{
    fs,
    io::{BufReader, Read, Seek},
    path::Path,
};

pub const ON_THE_SERVER: &str = "this is a recording of perf, whose binaries the server cannot see. \
    Run `looplens upload perf.data` on the machine that has them";
/// What `perf record -o -` writes has a header of only this size.
const PIPE_HEADER_BYTES: u8 = 16;
const LONGEST_NAME: usize = 120;

type Reader = PerfFileReader<BufReader<fs::File>>;

pub fn is_recording(start: &[u8]) -> bool {
    start.starts_with(b"PERFILE2") || start.starts_with(b"2ELIFREP")
}

/// As native JSON, to stand in for the file that is called `name`.
pub fn converted(path: &Path, name: &str) -> Result<File, ImportError> {
    let convert = || {
        let document = Document {
            runs: vec![run_of(path)?],
            ..Document::default()
        };
        anyhow::Ok(serde_json::to_vec(&document)?)
    };
    let bytes = convert().map_err(|error| ImportError::invalid(name, format!("{error:#}")))?;
    Ok(File {
        path: format!("{name}.json"),
        bytes,
    })
}

fn open(path: &Path) -> anyhow::Result<Reader> {
    let mut file = BufReader::new(fs::File::open(path)?);
    let mut start = [0; 9];
    file.read_exact(&mut start)
        .context("the recording is cut off")?;
    file.rewind()?;
    let parse = if start[8] == PIPE_HEADER_BYTES {
        Reader::parse_pipe
    } else {
        Reader::parse_file
    };
    parse(file).context("the recording is cut off or damaged, as when perf was killed")
}

fn run_of(path: &Path) -> anyhow::Result<Run> {
    let mut reader = open(path)?;
    ensure!(
        reader.perf_file.compression_info()?.is_none(),
        "the recording is compressed; record without -z"
    );
    let sampling = Sampling::survey(open(path)?)?;
    let mut binaries = Binaries::of(&reader.perf_file, path)?;
    let recording = records::replay(&mut reader, &sampling, &mut binaries)?;
    let profile = Profile::of(&[SampledRepeat::whole(&recording, sampling.span_s)], None);
    let program = recording.program().map(|it| it.path.to_string_lossy());
    let own_name = path.to_string_lossy();
    let name = match (stem(&own_name), &program) {
        ("perf", Some(program)) => base_name(program),
        (stem, _) => stem,
    };
    let mut run = Run {
        name: shortened(&printable(name), LONGEST_NAME).replace('\n', " "),
        time_resolution_s: Some(0.0),
        ..Run::default()
    };
    if let Some(producer) = &profile.producer {
        producer.label(&mut run);
    }
    for (key, count) in [
        (labels::THREADS, recording.threads()),
        (labels::RANKS, recording.ranks()),
    ] {
        run.labels
            .extend((count > 0).then(|| (key.to_owned(), count.to_string())));
    }
    label_processor(&mut run, &reader.perf_file);
    profile.fill(&mut run);
    add_caveats(&mut run, &sampling);
    Ok(run)
}

fn label_processor(run: &mut Run, file: &PerfFile) {
    if let Ok(Some(processor)) = file.cpu_desc() {
        let name = shortened(&printable(processor.trim()), LONGEST_NAME).replace('\n', " ");
        run.labels.insert(labels::CPU.into(), name);
    }
}

fn add_caveats(run: &mut Run, sampling: &Sampling) {
    let caveats = [
        (!sampling.is_clock).then(|| {
            "perf sampled cycles. Coverage is exact, but times are estimated from the gaps between \
             samples."
                .to_owned()
        }),
        (!sampling.other_events.is_empty()).then(|| {
            format!(
                "The samples of {} were not read.",
                listed(&sampling.other_events)
            )
        }),
        sampling
            .has_idle
            .then(|| "The samples of idle CPUs are left out.".to_owned()),
    ];
    for text in caveats.into_iter().flatten() {
        run.warn(WarningKind::Sampling.saying(text));
    }
}
