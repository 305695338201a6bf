//! A progress bar on the terminal, and Ctrl-C as a request to stop.

use crate::{
    measure::{Progress, Watch},
    model::figures::printable,
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};
use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

/// The bar disappears when this is dropped. Where stderr is no terminal, the log's lines take its
/// place.
pub struct Terminal {
    bar: ProgressBar,
    is_interrupted: Arc<AtomicBool>,
}

impl Terminal {
    /// From now on the first SIGINT or SIGTERM only asks to stop, and a second ends the process.
    pub fn new() -> io::Result<Self> {
        let is_interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&is_interrupted))?;
            flag::register(signal, Arc::clone(&is_interrupted))?;
        }
        let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {elapsed} {wide_msg}")
            .expect("a valid template");
        Ok(Self {
            bar: ProgressBar::new(0)
                .with_style(style)
                .with_finish(ProgressFinish::AndClear),
            is_interrupted,
        })
    }
}

impl Watch for Terminal {
    fn progress(
        &self,
        Progress {
            done, total, step, ..
        }: Progress,
    ) {
        self.bar.set_length(total.into());
        self.bar.set_position(done.into());
        self.bar.set_message(printable(&step));
    }

    fn log(&self, line: &str) {
        if self.bar.is_hidden() {
            eprintln!("{}", printable(line));
        }
    }

    fn should_stop(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }
}
