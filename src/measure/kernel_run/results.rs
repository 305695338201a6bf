//! Turns a configuration's repeats into a run.

use super::{
    Bench, Configuration,
    build::is_kernel_source,
    harness::{Report, Trial},
};

use crate::{
    binary::{Profile, SampledRepeat},
    measure::{build_folder::shorten_paths, cycles, usage},
    model::{Labels, Run, WarningKind, figures::bytes, labels, timing::median},
};
use anyhow::Context;
use std::collections::BTreeSet;

impl Bench<'_> {
    pub(super) fn result(
        &self,
        configuration: &Configuration,
        trials: &[Trial],
    ) -> anyhow::Result<Run> {
        let first = trials.first().context("there are no repeats")?;
        let samples_s: Vec<f64> = trials.iter().map(|trial| trial.report.call_s()).collect();
        let wall_time_s = median(&samples_s);
        let flops = first.report.flops as f64;
        let mut run = Run {
            name: configuration.name.clone(),
            labels: self.labels(configuration, first),
            wall_time_s,
            time_resolution_s: Some(0.0),
            samples_s,
            gflops: wall_time_s
                .filter(|_| flops > 0.0)
                .map(|time_s| flops / time_s * 1e-9),
            batch: Some(self.batch.clone()),
            measured_at: Some(format!("{:.0}", jiff::Timestamp::now())),
            ..Run::default()
        };
        let in_calls: Vec<f64> = trials
            .iter()
            .map(|trial| trial.report.conversion_s / trial.report.call_s())
            .collect();
        let conversion = median(&in_calls).filter(|calls| *calls > 0.0);
        run.labels.extend(
            conversion.map(|calls| (labels::CONVERSION_COST.to_owned(), format!("{calls:.1}"))),
        );
        // Each repeat chooses for itself.
        let choices = BTreeSet::from_iter(trials.iter().map(|it| it.report.choice.as_str()));
        let choices = Vec::from_iter(choices).join(", ");
        if !choices.is_empty() {
            run.labels.insert(labels::TUNED_CHOICE.to_owned(), choices);
        }
        if let Some(text) = self.cache_warning(&first.report) {
            run.warn(WarningKind::InCache.saying(text));
        }
        if let Some(text) = trials.iter().find_map(|trial| trial.placement.warning()) {
            run.warn(WarningKind::Placement.saying(text));
        }
        self.add_profile(&mut run, trials);
        Ok(run)
    }

    fn labels(&self, configuration: &Configuration, trial: &Trial) -> Labels {
        let labels = [
            (labels::KERNEL, configuration.kernel.name.to_owned()),
            (labels::COMPILER, configuration.compiler.name.clone()),
            (
                labels::COMPILER_VERSION,
                configuration.compiler.release.text.clone(),
            ),
            (labels::FLAG_SET, configuration.flag_set.to_owned()),
            (labels::FLAGS, configuration.flags.join(" ")),
            (labels::VARIANT, configuration.variant.to_owned()),
            (labels::MEMORY, configuration.memory.name.clone()),
            (labels::THREADS, self.threads.to_string()),
            (labels::MATRIX, self.input.label.clone()),
            ("index_bits", self.index_bits.to_string()),
            (labels::CPU, self.node.inventory.cpu.clone()),
            (labels::BYTES_PER_CALL, trial.report.bytes.to_string()),
            (labels::PLACEMENT, trial.placement.to_string()),
        ];
        labels
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .collect()
    }

    fn cache_warning(&self, report: &Report) -> Option<String> {
        let cache = self
            .node
            .inventory
            .last_level_cache_bytes()
            .filter(|cache| report.matrix_bytes <= *cache)?;
        Some(format!(
            "The kernel's matrix ({}) fits in the last-level cache ({}), so these times \
             say little about the memory.",
            bytes(report.matrix_bytes as f64),
            bytes(cache as f64)
        ))
    }

    /// From every repeat or from none, so that a loop's samples line up with the run's.
    fn add_profile(&self, run: &mut Run, trials: &[Trial]) {
        let repeats = trials.iter().map(
            |Trial {
                 report, recording, ..
             }| {
                recording.as_ref().map(|recording| SampledRepeat {
                    recording,
                    calls: report.calls,
                    elapsed_s: report.elapsed_s(),
                })
            },
        );
        match repeats.collect::<Result<Vec<_>, _>>() {
            Ok(repeats) => {
                let mut profile = Profile::of(&repeats, self.node.inventory.vector_bits);
                cycles::add_for_this_machine(&mut profile.loops, &profile.listings);
                profile.fill(run);
            }
            Err(why) => run.warn(why.warning()),
        }
        if let Some(warning) = usage::warning(run) {
            run.warn(warning);
        }
        shorten_paths(run, self.build_folder.root());
        for asm in &mut run.loops {
            if run.gflops.is_some() && asm.file.as_deref().is_some_and(is_kernel_source) {
                asm.gflops = run.gflops;
                asm.gflops_derived = true;
            }
        }
    }
}
