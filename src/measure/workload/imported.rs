//! Joins what the repeats of one configuration gave to import.

use crate::model::{Document, Loop, Run, labels, timing::median};

/// Series stay one a repeat, as in a log with several runs. Runs become one with samples, where
/// each repeat gave one.
pub fn merged(repeats: Vec<Document>, name: &str) -> Document {
    let count = repeats.len();
    let is_one_each = repeats
        .iter()
        .all(|repeat| matches!(&repeat.runs[..], [run] if run.samples_s.len() < 2));
    let mut document = Document::default();
    for (index, mut repeat) in repeats.into_iter().enumerate() {
        let title = if count > 1 {
            format!("{name} #{}", index + 1)
        } else {
            name.to_owned()
        };
        repeat
            .runs
            .iter_mut()
            .for_each(|run| run.name = format!("{title}: {}", run.name));
        for series in &mut repeat.series {
            series.name = format!("{title}: {}", series.name);
            if count > 1 {
                let within = series
                    .labels
                    .get(labels::POSITION)
                    .map(|position| format!(".{position}"));
                series.labels.insert(
                    labels::POSITION.into(),
                    format!("{}{}", index + 1, within.unwrap_or_default()),
                );
            }
        }
        document.append(repeat);
    }
    if is_one_each {
        document.runs = vec![Run {
            name: name.to_owned(),
            ..with_samples(&document.runs)
        }];
    }
    document
}

/// The repeat in which ranks counted, or else that of middle length, with the times of all. Its loops are found again by id, since the
/// binary is the same.
fn with_samples(repeats: &[Run]) -> Run {
    let length = |run: &&Run| run.wall_time_s.or(run.profiled_time_s).unwrap_or(0.0);
    let mut by_length = Vec::from_iter(repeats);
    by_length.sort_by(|a, b| length(a).total_cmp(&length(b)));
    let is_counted = |run: &&Run| run.loops.iter().any(|asm| !asm.flops.was_not_tried());
    let counted = repeats
        .iter()
        .find(is_counted)
        .filter(|run| run.by_rank.is_some());
    let mut run = counted.unwrap_or(by_length[repeats.len() / 2]).clone();
    if let Some(samples) = repeats
        .iter()
        .map(|run| run.wall_time_s)
        .collect::<Option<Vec<_>>>()
    {
        run.wall_time_s = median(&samples);
        run.samples_s = samples;
    }
    let id = |asm: &Loop| Some((asm.module.clone(), asm.asm_id.clone()?));
    let times = |run: &Run| {
        std::collections::HashMap::<_, _>::from_iter(
            run.loops
                .iter()
                .filter_map(|asm| id(asm).zip(asm.wall_time_s)),
        )
    };
    let all = Vec::from_iter(repeats.iter().map(times));
    for asm in &mut run.loops {
        if let Some(samples) = id(asm).and_then(|id| {
            all.iter()
                .map(|times| times.get(&id).copied())
                .collect::<Option<Vec<_>>>()
        }) {
            asm.wall_time_s = median(&samples);
            asm.samples_s = samples;
        }
    }
    run
}
