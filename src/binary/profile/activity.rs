//! For how long a program was running its own code: the time that coverage is a share of.

use super::SampledRepeat;

#[derive(Debug)]
pub struct Activity {
    pub samples: usize,
    pub profiled_s: f64,
    /// The mean number of running threads, as a share of the highest.
    pub evenness: f64,
}

impl Activity {
    pub fn of(repeat: &SampledRepeat) -> Self {
        let recording = repeat.recording;
        let samples = recording.samples() as usize;
        let of_threads = recording.threads.iter().map(|thread| thread.samples);
        let periods = of_threads.fold(recording.busy.periods, u64::max) as f64;
        let busy_s = periods * recording.period.as_secs_f64();
        Self {
            samples,
            profiled_s: if repeat.elapsed_s > 0.0 {
                busy_s.min(repeat.elapsed_s)
            } else {
                busy_s
            },
            evenness: if samples == 0 {
                1.0
            } else {
                samples as f64 / periods / recording.busy.most_running
            },
        }
    }
}
