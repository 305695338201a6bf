//! Threads and ranks that only a log's command lines state. Runs that differ in them are no repeats.

use crate::{
    import::{Format, ImportError, Source, limits::Tally, log_part::LogPart, patterns::patterns},
    model::{Document, Labels, Series, labels},
};

const MOST_SETTINGS: usize = 500;

patterns! {
    HINT = r"_NUM_THREADS=|(?:srun|mpirun|mpiexec) ";
    THREADS = r#"(OMP|OPENBLAS|GOTO|MKL|BLIS)_NUM_THREADS=["']?([0-9]{1,6})["']?"#;
    RANKS = r"(?:srun|mpirun|mpiexec) (?:.*? )??(?:-n|-np|--ntasks)[ =]?([0-9]{1,7})";
    PROMPT = r"^(?:\S*\$|\+) ";
}

/// Tells apart the series of `whole` that were measured with different settings.
pub fn told_apart(
    source: &Source,
    format: &Format,
    mut whole: Document,
) -> Result<Document, ImportError> {
    if !HINT.is_match(source.text) {
        return Ok(whole);
    }
    let is_stated = |key: &str| whole.series.iter().all(|it| it.labels.contains_key(key));
    let mut parts = by_settings(source, is_stated)?;
    parts.retain(|(_, part)| {
        (format.recognise)(&Source {
            path: source.path,
            text: &part.text,
        })
    });
    if parts.len() < 2 {
        return Ok(whole);
    }
    let mut document = Document::default();
    let mut tally = Tally::default();
    for (settings, part) in &parts {
        let mut own = part.read(source.path, format.parse)?;
        let differs = |(key, value): &(&String, &String)| {
            parts
                .iter()
                .any(|(other, _)| other.get(*key) != Some(value))
        };
        for series in &mut own.series {
            settings
                .iter()
                .filter(differs)
                .for_each(|(key, value)| add(series, key, value));
        }
        tally.add_document(&own);
        tally.check(source.path)?;
        document.append(own);
    }
    let points = |it: &Document| it.series.iter().map(|it| it.points.len()).sum::<usize>();
    if points(&document) < points(&whole) {
        whole.warnings.push(format!(
            "{}: its command lines differ in threads or ranks, but not every result could be tied to \
             one. Save each run in a file of its own.",
            source.path
        ));
        return Ok(whole);
    }
    Ok(document)
}

/// The log's lines, gathered by the settings that were in force.
fn by_settings(
    source: &Source,
    is_stated: impl Fn(&str) -> bool,
) -> Result<Vec<(Labels, LogPart)>, ImportError> {
    let mut parts = vec![(Labels::new(), LogPart::default())];
    let mut current = 0;
    let mut exported = None;
    for (number, line) in (1..).zip(source.text.split_inclusive('\n')) {
        if HINT.is_match(line) || PROMPT.is_match(line) {
            // A library's own variable overrules OpenMP's.
            let assigned = THREADS.captures_iter(line).min_by_key(|it| &it[1] == "OMP");
            let lasts = assigned
                .as_ref()
                .is_some_and(|it| line.contains("export ") || line.trim_end().ends_with(&it[0]));
            let threads = assigned.map(|it| it[2].to_owned()).or(exported.clone());
            if lasts {
                exported.clone_from(&threads);
            }
            let ranks = RANKS.captures(line).map(|it| it[1].to_owned());
            let settings: Labels = [(labels::THREADS, threads), (labels::RANKS, ranks)]
                .into_iter()
                .filter_map(|(key, value)| {
                    Some((key.to_owned(), value.filter(|_| !is_stated(key))?))
                })
                .collect();
            current = parts
                .iter()
                .position(|(known, _)| *known == settings)
                .unwrap_or(parts.len());
            if current == parts.len() {
                if current > MOST_SETTINGS {
                    let limit =
                        format!("the limit is {MOST_SETTINGS} settings of threads and ranks a log");
                    return Err(ImportError::too_large(source.path, limit));
                }
                parts.push((settings, LogPart::default()));
            }
        }
        parts[current].1.push(number, line);
    }
    Ok(parts)
}

/// As `Results` names a setting: `dgemm, threads 8 #2 · performance`.
fn add(series: &mut Series, key: &str, value: &str) {
    if series.labels.contains_key(key) {
        return;
    }
    let subject = &series.name[..series
        .name
        .find(labels::NAME_SEPARATOR)
        .unwrap_or(series.name.len())];
    let repeat = subject
        .rfind(" #")
        .filter(|_| series.labels.contains_key(labels::POSITION));
    let end = repeat.unwrap_or(subject.len());
    series.name.insert_str(end, &format!(", {key} {value}"));
    series.labels.insert(key.to_owned(), value.to_owned());
}
