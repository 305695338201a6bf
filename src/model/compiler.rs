//! Which compiler a version text speaks of, and what follows from that.

/// Its name is the `compiler` label of a profiled run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Gcc,
    Gfortran,
    Clang,
    Flang,
    Icx,
    Ifx,
    Icc,
    Ifort,
    Aocc,
    Acfl,
    Nvhpc,
    Cray,
    Rustc,
}

/// Words of a version, in lower case. The first that fits counts, since most compilers mention
/// clang, and a vendor's build of gcc mentions the vendor.
const MARKS: [(&str, Family); 19] = [
    ("intel(r) fortran intel(r) 64", Family::Ifort),
    ("intel(r) fortran", Family::Ifx),
    ("oneapi", Family::Icx),
    ("intel(r)", Family::Icc),
    ("aocc", Family::Aocc),
    ("arm c/c++", Family::Acfl),
    ("arm f90", Family::Acfl),
    ("arm fortran", Family::Acfl),
    ("cray clang", Family::Cray),
    ("rustc ", Family::Rustc),
    ("flang", Family::Flang),
    ("clang", Family::Clang),
    ("gnu fortran", Family::Gfortran),
    ("gnu ", Family::Gcc),
    ("gcc", Family::Gcc),
    ("nvidia", Family::Nvhpc),
    ("nvc", Family::Nvhpc),
    ("nvfortran", Family::Nvhpc),
    ("cray", Family::Cray),
];

/// The names of a family's programs.
#[derive(Debug, Clone, Copy)]
pub struct Programs {
    pub c: &'static str,
    pub cxx: &'static str,
    pub fortran: &'static str,
}

impl Family {
    /// Those that a node finds on PATH, in the order in which it offers them.
    pub const DISCOVERED: [Self; 3] = [Self::Gcc, Self::Clang, Self::Icx];

    /// From the first line of `--version`, debug information, `.comment` or a MAQAO report.
    pub fn of_version(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let (_, family) = MARKS.iter().find(|(mark, _)| text.contains(mark))?;
        Some(*family)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gcc => "gcc",
            Self::Gfortran => "gfortran",
            Self::Clang => "clang",
            Self::Flang => "flang",
            Self::Icx => "icx",
            Self::Ifx => "ifx",
            Self::Icc => "icc",
            Self::Ifort => "ifort",
            Self::Aocc => "aocc",
            Self::Acfl => "acfl",
            Self::Nvhpc => "nvhpc",
            Self::Cray => "cray",
            Self::Rustc => "rustc",
        }
    }

    /// The C compiler that it comes with.
    pub fn suite(self) -> Self {
        match self {
            Self::Gfortran => Self::Gcc,
            Self::Flang => Self::Clang,
            Self::Ifx => Self::Icx,
            Self::Ifort => Self::Icc,
            other => other,
        }
    }

    pub fn programs(self) -> Programs {
        let [c, cxx, fortran] = match self {
            Self::Gcc | Self::Gfortran => ["gcc", "g++", "gfortran"],
            Self::Clang | Self::Flang | Self::Aocc => ["clang", "clang++", "flang"],
            Self::Icx | Self::Ifx => ["icx", "icpx", "ifx"],
            Self::Icc | Self::Ifort => ["icc", "icpc", "ifort"],
            Self::Acfl => ["armclang", "armclang++", "armflang"],
            Self::Nvhpc => ["nvc", "nvc++", "nvfortran"],
            Self::Cray => ["craycc", "crayCC", "crayftn"],
            // It leaves these languages to the system.
            Self::Rustc => ["cc", "c++", "f95"],
        };
        Programs { c, cxx, fortran }
    }

    pub fn openmp_flag(self) -> &'static str {
        match self {
            Self::Icx | Self::Ifx | Self::Icc | Self::Ifort => "-qopenmp",
            Self::Nvhpc => "-mp",
            _ => "-fopenmp",
        }
    }

    /// The libraries that come with the compiler, and that its OpenMP programs load.
    pub fn runtime_libraries(self) -> &'static [&'static str] {
        match self {
            Self::Gcc | Self::Gfortran => &["libgomp.so.1"],
            Self::Clang | Self::Flang | Self::Aocc | Self::Acfl | Self::Cray => &["libomp.so"],
            Self::Nvhpc => &["libnvomp.so"],
            Self::Icx | Self::Ifx | Self::Icc | Self::Ifort => &["libiomp5.so", "libimf.so"],
            Self::Rustc => &[],
        }
    }
}

/// Whether a file name is a compiler's, as `cc`, `gcc-12` and `x86_64-linux-gnu-g++` are.
pub fn is_compiler_name(name: &str) -> bool {
    const GENERIC: [&str; 4] = ["cc", "c++", "f77", "f95"];
    let is_version = |part: &&str| part.starts_with(|first: char| first.is_ascii_digit());
    // Until version 20, LLVM's Flang was `flang-new`.
    let is_stem = |part: &&str| !is_version(part) && *part != "new";
    let Some(stem) = name.rsplit('-').find(is_stem) else {
        return false;
    };
    let is_of = |family: Family| {
        let Programs { c, cxx, fortran } = family.programs();
        [c, cxx, fortran].contains(&stem)
    };
    GENERIC.contains(&stem) || MARKS.iter().any(|(_, family)| is_of(*family))
}

/// One version of one compiler, as it names itself.
#[derive(Debug, Clone, PartialEq)]
pub struct Release {
    /// One line.
    pub text: String,
    pub family: Option<Family>,
}

impl Release {
    /// From all that `--version` prints, from debug information, or from `.comment`.
    pub fn read(printed: &str) -> Self {
        let text = super::figures::printable(printed.trim().lines().next().unwrap_or_default());
        // Called as `cc` or `g++`, gcc gives itself away only by its copyright line.
        let is_gnu = printed.contains("Free Software Foundation");
        let family = Family::of_version(&text).or(is_gnu.then_some(Family::Gcc));
        Self { text, family }
    }

    /// Whether both are of one suite and version, as gcc 12.2.0 and gfortran 12.2.0 are.
    pub fn is_same_as(&self, other: &Self) -> bool {
        // Their debug information has an internal number in place of the product's.
        let has_own_numbers =
            |it: &Self| matches!(it.family, Some(Family::Ifx | Family::Icc | Family::Ifort));
        self.family.map(Family::suite) == other.family.map(Family::suite)
            && (self.number() == other.number() || has_own_numbers(self) || has_own_numbers(other))
    }

    /// The first dotted number outside brackets, which hold the packager's version.
    fn number(&self) -> Option<&str> {
        let outside = self
            .text
            .split(')')
            .filter_map(|part| part.split('(').next());
        outside.flat_map(str::split_whitespace).find_map(|word| {
            let mut parts = word.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
            parts.next().filter(|start| start.contains('.'))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_known_again_however_it_names_itself() {
        let groups: [&[&str]; 4] = [
            &[
                "gcc (Debian 12.2.0-14+deb12u1) 12.2.0",
                "c++ (GCC) 12.2.0 20221121 (Red Hat 12.2.0-7)\n(C) Free Software Foundation",
                "GNU Fortran2008 12.2.0",
                "GCC: (Debian 12.2.0-14+deb12u1) 12.2.0",
            ],
            &["gcc-11 (Debian 11.3.0-12) 11.3.0", "GNU C17 11.3.0"],
            &[
                "Debian clang version 12.2.0-6",
                "clang version 12.2.0 (15~deb12u1)",
            ],
            &[
                "Intel(R) oneAPI DPC++/C++ Compiler 2025.3.2 (2025.3.2.20260112)",
                "clang based Intel(R) oneAPI DPC++/C++ Compiler 2025.3.2",
            ],
        ];
        for group in groups {
            for other in groups.concat() {
                let is_same = Release::read(group[0]).is_same_as(&Release::read(other));
                assert_eq!(is_same, group.contains(&other), "{}, {other}", group[0]);
            }
        }
    }

    #[test]
    fn a_vendors_build_of_gcc_is_gcc() {
        let versions = [
            ("gcc (GCC) 11.2.0 20210728 (Cray Inc.)", Family::Gcc),
            ("GNU Fortran2008 11.2.0 (Cray Inc.)", Family::Gfortran),
            ("arm-none-eabi-gcc (Arm GNU Toolchain) 12.2.1", Family::Gcc),
            ("Cray clang version 15.0.1", Family::Cray),
            ("Cray Fortran : Version 15.0.1", Family::Cray),
            ("Arm C/C++/Fortran Compiler version 23.10", Family::Acfl),
        ];
        for (version, family) in versions {
            assert_eq!(Family::of_version(version), Some(family), "{version}");
        }
    }

    #[test]
    fn compilers_are_told_from_their_tools_by_name() {
        let compilers = ["cc", "gcc-12", "x86_64-linux-gnu-g++-11", "clang++-16.0"];
        assert!(compilers.into_iter().all(is_compiler_name));
        assert!(is_compiler_name("flang-new-19"));
        let tools = ["gcc-ar-12", "clang-format", "c++filt", "mpicc", "7z"];
        assert!(!tools.into_iter().any(is_compiler_name));
    }
}
