//! The flags that a search may give one compiler.

use crate::{
    measure::{node::Processor, workload::flags::CommandLine},
    model::{compiler::Family, tuning::Training},
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, env::consts::ARCH, path::Path};

const VECTOR_BITS: &str = "VECTOR_BITS";

/// By a family's or a compiler's name.
pub type AxesByCompiler = BTreeMap<String, Vec<Axis>>;

/// Flags of which a build gets one or none. `flags.toml` explains the fields.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Axis {
    pub name: String,
    #[serde(default)]
    pub choices: Vec<String>,
    #[serde(default)]
    pub with_check: Vec<String>,
    pub without_check: Option<String>,
    #[serde(default)]
    pub start: bool,
    pub needs: Option<String>,
    pub only_on: Option<String>,
    #[serde(default)]
    pub suggested_by: Vec<SignKind>,
    pub training: Option<String>,
    pub merge: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignKind {
    Reordering,
    MathCall,
    IrregularAccess,
}

/// For each axis, the index of its choice. With `None` it is as the baseline has it.
pub type Setting = Vec<Option<usize>>;

#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub compiler: String,
    pub flags: String,
    pub training: Option<Training>,
}

pub struct Space {
    pub compiler: String,
    baseline_flags: String,
    /// Their `choices` are all that may be tried.
    pub axes: Vec<Axis>,
    /// For want of a check.
    pub left_out: Vec<String>,
}

impl Space {
    /// `owners` are the axes in the node's configuration.
    pub fn new(
        compiler: &str,
        family: Option<Family>,
        owners: &AxesByCompiler,
        baseline_flags: &str,
        is_checked: bool,
    ) -> Self {
        let mut space = Self {
            compiler: compiler.to_owned(),
            baseline_flags: baseline_flags.to_owned(),
            axes: Vec::new(),
            left_out: Vec::new(),
        };
        for mut axis in axes_of(compiler, family, owners) {
            let risky = std::mem::take(&mut axis.with_check);
            if is_checked {
                // They are the likelier gain, and the budget may not reach the others.
                let at = if axis.start { axis.choices.len() } else { 0 };
                axis.choices.splice(at..at, risky);
                axis.without_check = None;
            } else {
                axis.suggested_by
                    .retain(|sign| *sign != SignKind::Reordering);
                space.left_out.extend(risky);
            }
            let baseline = in_force(baseline_flags);
            let is_new = |choice: &String| in_force(&format!("{baseline} {choice}")) != baseline;
            let starts_as_it_is = !axis.choices.first().is_some_and(is_new);
            axis.start &= !starts_as_it_is;
            axis.choices.retain(is_new);
            space.axes.push(axis);
        }
        space.drop_needs_that_the_baseline_meets();
        space.axes.retain(|axis| !axis.choices.is_empty());
        space
    }

    fn drop_needs_that_the_baseline_meets(&mut self) {
        let open = self.axes.iter().filter(|axis| !axis.choices.is_empty());
        let open = Vec::from_iter(open.map(|axis| axis.name.clone()));
        for axis in &mut self.axes {
            axis.needs.take_if(|name| !open.contains(name));
        }
    }

    /// The baseline's flags.
    pub fn plain(&self) -> Setting {
        vec![None; self.axes.len()]
    }

    pub fn start(&self) -> Setting {
        let first_choice = |axis: &Axis| axis.start.then_some(0);
        self.axes.iter().map(first_choice).collect()
    }

    /// What an axis can be set to.
    pub fn options(&self, axis: usize) -> impl Iterator<Item = Option<usize>> + use<> {
        (0..self.axes[axis].choices.len()).map(Some).chain([None])
    }

    /// `setting` with one axis changed, and without the choices that then lack what they need.
    pub fn moved(&self, setting: &Setting, axis: usize, option: Option<usize>) -> Setting {
        let mut moved = setting.clone();
        moved[axis] = option;
        for (index, axis) in self.axes.iter().enumerate() {
            let is_needed = |other: &Axis| axis.needs.as_ref() == Some(&other.name);
            if (self.axes.iter().position(is_needed)).is_some_and(|it| moved[it].is_none()) {
                moved[index] = None;
            }
        }
        moved
    }

    /// The whole space.
    pub fn settings(&self) -> Vec<Setting> {
        let mut all = vec![self.plain()];
        for axis in 0..self.axes.len() {
            let mut grown = Vec::new();
            for setting in &all {
                grown.extend(self.options(axis).map(|it| self.moved(setting, axis, it)));
            }
            grown.sort();
            grown.dedup();
            all = grown;
        }
        all
    }

    pub fn candidate(&self, setting: &Setting) -> Candidate {
        let mut flags = vec![self.baseline_flags.as_str()];
        let mut training_flags = flags.clone();
        let mut trained = None;
        for (axis, choice) in self.axes.iter().zip(setting) {
            let Some(choice) = choice else { continue };
            let choice = axis.choices[*choice].as_str();
            flags.push(choice);
            training_flags.push(axis.training.as_deref().unwrap_or(choice));
            flags.extend(axis.without_check.as_deref());
            training_flags.extend(axis.without_check.as_deref());
            trained = axis.training.as_ref().map(|_| axis).or(trained);
        }
        Candidate {
            compiler: self.compiler.clone(),
            flags: in_force(&flags.join(" ")),
            training: trained.map(|axis| Training {
                flags: in_force(&training_flags.join(" ")),
                merge: axis.merge.clone(),
            }),
        }
    }
}

/// Without the flags that later ones override. One that is given again keeps its first place.
fn in_force(flags: &str) -> String {
    let all = CommandLine::read(flags.split_whitespace()).flags;
    let last = all.in_force();
    let mut kept: Vec<&str> = Vec::new();
    for flag in all.iter().filter(|flag| last.has(flag)) {
        if !kept.contains(&flag) {
            kept.push(flag);
        }
    }
    kept.join(" ")
}

/// The built-in ones of its family, amended by the owner's for the family and then for its name.
fn axes_of(compiler: &str, family: Option<Family>, owners: &AxesByCompiler) -> Vec<Axis> {
    #[derive(Deserialize)]
    struct File {
        tune: AxesByCompiler,
    }
    let built_in: File = toml::from_str(include_str!("flags.toml")).expect("a valid flag space");
    let family = match family.map(Family::suite) {
        Some(Family::Clang | Family::Aocc | Family::Acfl | Family::Cray) => "clang",
        Some(Family::Icx | Family::Icc) => "icx",
        Some(Family::Nvhpc) => "nvhpc",
        _ => "gcc",
    };
    let lists = [
        built_in.tune.get(family),
        owners.get(family),
        owners.get(compiler),
    ];
    let is_for_here = |axis: &&Axis| axis.only_on.as_ref().is_none_or(|only| only == ARCH);
    let mut axes: Vec<Axis> = Vec::new();
    for axis in lists.into_iter().flatten().flatten().filter(is_for_here) {
        match axes.iter_mut().find(|known| known.name == axis.name) {
            Some(known) => known.clone_from(axis),
            None => axes.push(axis.clone()),
        }
    }
    let bits = Processor::read(Path::new("/")).vector_bits;
    for choices in axes.iter_mut().map(|axis| &mut axis.choices) {
        choices.retain(|choice| bits.is_some() || !choice.contains(VECTOR_BITS));
        for choice in choices {
            *choice = choice.replace(VECTOR_BITS, &bits.unwrap_or_default().to_string());
        }
    }
    axes
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    fn all_flags(owners: &str, baseline: &str, is_checked: bool) -> Vec<String> {
        let owners = toml::from_str(owners).unwrap();
        let space = Space::new("gcc-12", Some(Family::Gcc), &owners, baseline, is_checked);
        let settings = space.settings();
        Vec::from_iter(settings.iter().map(|it| space.candidate(it).flags))
    }

    #[test]
    fn without_a_check_nothing_reorders_or_fuses() {
        let flags = all_flags("", "-O2", false);
        assert_eq!(flags.len(), 256);
        for flags in flags {
            assert!(!flags.contains("fast") && !flags.contains("associative"));
            assert_eq!(
                flags.contains("-march"),
                flags.contains("-ffp-contract=off")
            );
        }
        let checked = all_flags("", "-O2", true);
        assert_eq!(checked.len(), 512);
        assert!(checked.contains(&"-O3 -march=native -ffast-math".into()));
    }

    #[test]
    fn the_baselines_other_flags_stay_and_its_own_are_not_tried_again() {
        let flags = all_flags("", "-std=c11 -O3 -march=native -DN=4", false);
        assert_eq!(flags[0], "-std=c11 -O3 -march=native -DN=4");
        assert!(
            flags
                .iter()
                .all(|it| it.contains("-std=c11") && !it.contains("contract"))
        );
        assert!(flags.contains(&"-std=c11 -march=native -DN=4 -O2".into()));
        assert!(flags.contains(&format!("{} -mprefer-vector-width=512", flags[0])));
    }

    #[test]
    fn an_owner_adds_replaces_and_removes_axes() {
        let owners = r#"
            gcc = [{ name = "profile" }, { name = "unrolling", choices = ["-funroll-all-loops"] }]
            gcc-12 = [{ name = "blocks", choices = ["-DB=8", "-DB=16"] }]
            clang = [{ name = "level", choices = ["-Oz"] }]
        "#;
        let flags = all_flags(owners, "-O2", false);
        assert_eq!(flags.len(), 256 / 2 * 3);
        assert!(flags.contains(&"-O2 -funroll-all-loops -DB=16".into()));
        assert!(
            flags
                .iter()
                .all(|it| !it.contains("profile") && !it.contains("-Oz"))
        );
    }
}
