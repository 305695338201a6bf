//! A search's result as sentences, and as lines to paste into a build.

use super::{
    figures::{counted, listed, seconds, times},
    flags,
    statistics::CHANGE,
    tuning::{ChoiceByFile, Finalist, Language, PROFILE_DIR, Trial, TrialOutcome, Tuning},
};
use std::collections::BTreeMap;

impl Tuning {
    /// The answer, in a sentence or two.
    pub fn headline(&self) -> String {
        let baseline = format!("{} {}", self.baseline.compiler, self.baseline.flags);
        let baseline = baseline.trim_end();
        match (&self.best, &self.unproven) {
            (Some(best), _) => format!(
                "{} is {} faster than {baseline} ({}).",
                best.title(),
                times(best.speedup),
                best.evidence()
            ),
            _ if !self.finished => {
                "The search has not ended, so no gain is proved. These are its trials.".into()
            }
            (None, Some(closest)) => format!(
                "Nothing is clearly faster than {baseline}. The most promising build, {}, gave {} \
                 ({}); a gain counts when all of that lies beyond {}.",
                closest.title(),
                times(closest.speedup),
                closest.evidence(),
                times(CHANGE)
            ),
            (None, None) => format!("Nothing was shown to be faster than {baseline}."),
        }
    }

    /// What became of the trials, other than the baseline.
    pub fn tally(&self) -> String {
        let mut counts: BTreeMap<TrialOutcome, usize> = BTreeMap::new();
        for trial in self.trials.iter().skip(1) {
            *counts.entry(trial.outcome).or_default() += 1;
        }
        let parts = (counts.iter()).map(|(outcome, count)| format!("{count} {}", outcome.words()));
        let tried = format!(
            "{} tried in {}",
            counted(self.trials.len().saturating_sub(1), "other build"),
            seconds(self.elapsed_s, 1.0)
        );
        match listed(parts).as_str() {
            "" => format!("{tried}."),
            parts => format!("{tried}: {parts}."),
        }
    }

    /// The baseline's median ÷ the trial's, from the times that guided the search.
    pub fn rough_speedup(&self, trial: &Trial) -> Option<f64> {
        Some(self.trials.first()?.time_s()? / trial.time_s()?)
    }

    pub fn is_best(&self, trial: &Trial) -> bool {
        let best = self.best.as_ref();
        best.is_some_and(|best| best.compiler == trial.compiler && best.flags == trial.flags)
    }
}

impl TrialOutcome {
    pub fn words(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Led => "took the lead",
            Self::NoFaster => "did not beat the leader",
            Self::SameCode => "repeated another's code",
            Self::DidNotBuild => "did not build",
            Self::Crashed => "crashed",
            Self::TimedOut => "took too long",
            Self::FailedCheck => "failed the check",
            Self::Undecided => "stayed undecided",
        }
    }
}

impl ChoiceByFile {
    pub fn sentence(&self) -> String {
        let files = self.files.iter().map(|it| {
            let saving = seconds(it.saving_s, 0.0);
            format!("{} saves {saving} with {}", it.file, it.flags)
        });
        format!(
            "A choice by file could give a further {}: {}. That is an estimate from each file's \
             time in fresh repeats; no such build was made.",
            times(self.further_speedup),
            Vec::from_iter(files).join("; ")
        )
    }
}

impl Language {
    fn cmake_name(self) -> &'static str {
        match self {
            Self::C => "C",
            Self::Cxx => "CXX",
            Self::Fortran => "Fortran",
        }
    }

    /// Of its compiler and of its flags.
    pub fn make_variables(self) -> [&'static str; 2] {
        match self {
            Self::C => ["CC", "CFLAGS"],
            Self::Cxx => ["CXX", "CXXFLAGS"],
            Self::Fortran => ["FC", "FFLAGS"],
        }
    }
}

impl Finalist {
    fn title(&self) -> String {
        format!("{} {}", self.compiler, self.flags)
    }

    fn evidence(&self) -> String {
        let [low, high] = self.interval;
        format!(
            "{low:.2}× to {high:.2}×, in {} fresh repeats each",
            self.repeats
        )
    }

    pub fn for_makefile(&self) -> String {
        let plain = |text: &str| text.replace('$', "$$").replace('#', r"\#");
        let mut lines = Vec::new();
        for (language, program) in &self.programs {
            let [compiler, flags] = language.make_variables();
            lines.push(format!("{compiler} = {}", plain(program)));
            lines.push(format!("{flags} = {}", plain(&self.flags)));
        }
        let for_linker = flags::for_linker(&self.flags);
        if !for_linker.is_empty() {
            lines.push(format!("LDFLAGS += {}", plain(&for_linker.join(" "))));
        }
        lines.join("\n")
    }

    /// Options come after the flags of the build type, and so are not overridden by them.
    pub fn for_cmake(&self) -> String {
        let compilers = self.programs.iter().map(|(language, program)| {
            format!("-DCMAKE_{}_COMPILER={program}", language.cmake_name())
        });
        let call = |command: &str, flags: Vec<String>| {
            let words = Vec::from_iter(flags.iter().map(|flag| cmake_option(flag)));
            (!words.is_empty()).then(|| format!("{command}({})", words.join(" ")))
        };
        let lines = [
            Some(format!("# cmake {}", Vec::from_iter(compilers).join(" "))),
            call("add_compile_options", flags::split(&self.flags)),
            call("add_link_options", flags::for_linker(&self.flags)),
        ];
        Vec::from_iter(lines.into_iter().flatten()).join("\n")
    }

    pub fn training_steps(&self) -> Option<String> {
        let training = self.training.as_ref()?;
        let merge = training.merge.as_ref();
        let merge = merge
            .map(|line| format!(", run `{line}`"))
            .unwrap_or_default();
        Some(format!(
            "It is guided by a profile. With a folder's full path for {PROFILE_DIR}, first build \
             with `{}`, run the program{merge}, and then build again in the same place. It was \
             trained on the input that was timed; other inputs may gain less.",
            training.flags
        ))
    }
}

/// CMake drops a repeated word, such as a second `-mllvm`, unless it is marked as part of a group.
fn cmake_option(flag: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_=+.,/:".contains(letter);
    if flag.chars().all(is_plain) {
        return flag.to_owned();
    }
    let group = if flag.contains(' ') { "SHELL:" } else { "" };
    let escape = |letter: char| match letter {
        '"' | '\\' | '$' | ';' => format!("\\{letter}"),
        _ => letter.to_string(),
    };
    format!("\"{group}{}\"", String::from_iter(flag.chars().map(escape)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_to_paste_reach_the_linker_and_keep_odd_flags_whole() {
        let best = Finalist {
            flags: "-O3 -flto -mllvm -a -DX=$(y)#".into(),
            programs: BTreeMap::from([(Language::Cxx, "clang++".into())]),
            ..Finalist::default()
        };
        assert_eq!(
            best.for_makefile(),
            "CXX = clang++\nCXXFLAGS = -O3 -flto -mllvm -a -DX=$$(y)\\#\nLDFLAGS += -flto"
        );
        assert_eq!(
            best.for_cmake(),
            "# cmake -DCMAKE_CXX_COMPILER=clang++\n\
             add_compile_options(-O3 -flto \"SHELL:-mllvm -a\" \"-DX=\\$(y)#\")\n\
             add_link_options(-flto)"
        );
    }
}
