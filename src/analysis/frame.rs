//! All runs' loops as one polars frame, summed by source loop.

use super::{profile::Profile, rules::NEARLY_ALL, source_loop::SourceLoop, threads};
use crate::model::{Loop, timing::significant};
use polars::prelude::{Column, DataFrame, PolarsResult};

/// One source loop of one run, in figures.
#[derive(Debug, Clone, Default)]
pub struct Sums {
    pub time_s: Option<f64>,
    pub time_error_s: f64,
    pub fine_time_s: Option<f64>,
    pub max_time_s: Option<f64>,
    pub coverage_pct: Option<f64>,
    pub vec_ratio_pct: Option<f64>,
    pub vec_len_use_pct: Option<f64>,
    pub gflops: Option<f64>,
    /// Whether `gflops` was counted in the loops, and for nearly all of the time.
    pub fully_rated: bool,
    pub samples_s: Vec<f64>,
    pub threads: Option<u32>,
    pub suspect: Option<String>,
}

/// A missing term is NaN, which spoils its sum as it should; a missing metric has no weight in its mean.
type Term = fn(&Profile, &Loop) -> Option<f64>;
const SUMMED: [(&str, Term); 6] = [
    ("time", |profile, asm| profile.time(asm)),
    ("time_error", |profile, asm| Some(profile.time_error(asm))),
    ("fine_time", |profile, asm| profile.fine_time(asm)),
    ("max_time", |_, asm| asm.max_time_s),
    ("coverage", |_, asm| asm.coverage_pct),
    ("weight", |profile, asm| Some(weight(profile, asm))),
];
const AVERAGED: [(&str, Term); 3] = [
    ("vec_ratio", |_, asm| asm.vector_metrics().0),
    ("vec_len_use", |_, asm| asm.vector_metrics().1),
    ("gflops", |_, asm| asm.gflops),
];

/// Time. Loops that all round to zero fall back on their coverage, and then on equal weights.
fn weight(profile: &Profile, asm: &Loop) -> f64 {
    let time = profile
        .time(asm)
        .or(asm.max_time_s)
        .filter(|time| *time > 0.0);
    time.unwrap_or(1e-20 * (asm.coverage_pct.unwrap_or(0.0) + 1e-6))
}

/// For each run, the sums of each of its source loops.
pub fn sums(profiles: &[Profile], by_run: &[Vec<SourceLoop>]) -> PolarsResult<Vec<Vec<Sums>>> {
    let sources: Vec<_> = profiles
        .iter()
        .zip(by_run)
        .flat_map(|(profile, own)| own.iter().map(move |source| (profile, source)))
        .collect();
    if sources.is_empty() {
        return Ok(vec![Vec::new(); by_run.len()]);
    }
    #[expect(
        deprecated,
        reason = "its successor needs the lazy engine, which doubles the build time"
    )]
    let summed = frame(&sources)?.group_by_stable(["source"])?.sum()?;
    let column = |name: &str| -> PolarsResult<Vec<f64>> {
        Ok(summed
            .column(&format!("{name}_sum"))?
            .f64()?
            .iter()
            .map(|sum| sum.unwrap_or(f64::NAN))
            .collect())
    };
    let mean = |name: &str| -> PolarsResult<Vec<f64>> {
        Ok(column(name)?
            .iter()
            .zip(column(&format!("{name}_weight"))?)
            .map(|(sum, weight)| sum / weight)
            .collect())
    };
    let time = column("time")?;
    let time_error = column("time_error")?;
    let fine_time = column("fine_time")?;
    let max_time = column("max_time")?;
    let coverage = column("coverage")?;
    let vec_ratio = mean("vec_ratio")?;
    let vec_len_use = mean("vec_len_use")?;
    let gflops = mean("gflops")?;
    let weight = column("weight")?;
    let rated_weight = column("gflops_weight")?;
    let known = |value: f64| value.is_finite().then(|| significant(value, 12));
    let sums = threads::each(sources.len(), |index| {
        let (profile, source) = sources[index];
        let members = source
            .members
            .iter()
            .map(|member| &profile.run.loops[*member]);
        Sums {
            time_s: known(time[index]),
            time_error_s: time_error[index],
            fine_time_s: known(fine_time[index]),
            max_time_s: known(max_time[index]),
            coverage_pct: known(coverage[index]),
            vec_ratio_pct: known(vec_ratio[index]),
            vec_len_use_pct: known(vec_len_use[index]),
            gflops: known(gflops[index]),
            fully_rated: rated_weight[index] >= NEARLY_ALL * weight[index]
                && !members.clone().any(|asm| asm.gflops_derived),
            threads: members.clone().filter_map(|asm| asm.threads).max(),
            suspect: members.clone().find_map(|asm| asm.suspect.clone()),
            samples_s: summed_samples(members),
        }
    });
    let mut sums = sums.into_iter();
    Ok(by_run
        .iter()
        .map(|own| sums.by_ref().take(own.len()).collect())
        .collect())
}

fn frame(sources: &[(&Profile, &SourceLoop)]) -> PolarsResult<DataFrame> {
    let members = (0u32..)
        .zip(sources)
        .flat_map(|(index, (profile, source))| {
            source
                .members
                .iter()
                .map(move |member| (index, (*profile, &profile.run.loops[*member])))
        });
    let (owners, loops): (Vec<u32>, Vec<(&Profile, &Loop)>) = members.unzip();
    // Loop by loop and not column by column, which would fetch each loop a dozen times.
    let terms = threads::each(loops.len(), |index| {
        let (profile, asm) = loops[index];
        let weight = weight(profile, asm);
        (
            SUMMED.map(|(_, term)| term(profile, asm).unwrap_or(f64::NAN)),
            AVERAGED.map(|(_, term)| {
                term(profile, asm).map_or((0.0, 0.0), |value| (value * weight, weight))
            }),
        )
    });
    let mut columns = vec![Column::new("source".into(), owners)];
    for (at, (name, _)) in SUMMED.into_iter().enumerate() {
        columns.push(Column::new(
            name.into(),
            Vec::from_iter(terms.iter().map(|terms| terms.0[at])),
        ));
    }
    for (at, (name, _)) in AVERAGED.into_iter().enumerate() {
        let (values, weights): (Vec<f64>, Vec<f64>) = terms.iter().map(|terms| terms.1[at]).unzip();
        columns.extend([
            Column::new(name.into(), values),
            Column::new(format!("{name}_weight").into(), weights),
        ]);
    }
    DataFrame::new(loops.len(), columns)
}

/// Repeat by repeat, which needs every member to have the same repeats.
fn summed_samples<'a>(mut members: impl Iterator<Item = &'a Loop>) -> Vec<f64> {
    let mut total = members
        .next()
        .map(|asm| asm.samples_s.clone())
        .unwrap_or_default();
    for asm in members {
        if asm.samples_s.len() != total.len() {
            return Vec::new();
        }
        total
            .iter_mut()
            .zip(&asm.samples_s)
            .for_each(|(sum, sample)| *sum += sample);
    }
    total
}
