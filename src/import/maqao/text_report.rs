//! The text report that ONE View writes on request.

use super::RawRun;
use crate::{
    import::{
        File, ImportError,
        limits::{Limit, Tally},
        loop_columns,
    },
    model::WarningKind,
};

const LOOPS_TITLE: &str = "Top 10 Loops";

pub fn recognise(file: &File) -> bool {
    let text = file.text();
    ["Experiment Summary", LOOPS_TITLE, "MAQAO"]
        .iter()
        .all(|mark| text.contains(mark))
}

pub fn read(file: &File) -> Result<RawRun, ImportError> {
    let text = file.text();
    let (summary, loops) = text.rsplit_once(LOOPS_TITLE).unwrap_or_default();
    let mut raw = RawRun::named("run_0");
    for (name, value) in summary.lines().filter_map(|line| line.split_once(":\t")) {
        raw.facts.add(name, value);
    }
    let lines = loops
        .lines()
        .map(str::trim)
        .skip_while(|line| !line.starts_with("Loop Id"))
        .take_while(|line| !line.is_empty());
    let mut rows = Vec::new();
    let mut tally = Tally::default();
    for cells in lines.filter_map(|line| line.strip_suffix('|')) {
        tally.add(Limit::Rows, 1);
        tally.add(Limit::Cells, cells.matches('|').count());
        tally.check(&file.path)?;
        rows.push(
            cells
                .split('|')
                .map(|cell| cell.trim().to_owned())
                .collect(),
        );
    }
    raw.run.loops = loop_columns::read_rows(&file.path, &rows)?;
    raw.run.warn(WarningKind::PartlyRead.saying(
        "The text report lists at most ten loops, without their times. The experiment's folder \
         has more.",
    ));
    Ok(raw)
}
