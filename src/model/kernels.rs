//! The kernels, and the one table that says which profiled loop each stands for.

use super::base_name;

#[derive(Debug, PartialEq)]
pub struct Kernel {
    pub name: &'static str,
    pub computes: &'static str,
    /// Loop heads in LLNL's AMG 1.2.
    pub stands_for: &'static [(&'static str, u32)],
    /// In AMG and in today's hypre, without the prefix `hypre_` and the suffix `Host`.
    functions: &'static [&'static str],
    /// Its peak memory, in copies of the input matrix: measured on the Laplacian with 64-bit
    /// indices, and rounded up.
    pub footprint: f64,
    pub needs: Needs,
}

/// What a kernel asks of a matrix.
#[derive(Debug, PartialEq)]
pub enum Needs {
    AnyShape,
    Square,
    /// Square, and without a zero on the diagonal.
    Diagonal,
}

pub const KERNELS: &[Kernel] = &[
    Kernel {
        name: "spmv",
        computes: "y = A x",
        stands_for: &[("csr_matvec.c", 310)],
        functions: &["CSRMatrixMatvecOutOfPlace", "CSRMatrixMatvec"],
        footprint: 1.1,
        needs: Needs::AnyShape,
    },
    Kernel {
        name: "residual",
        computes: "y = b − A x",
        stands_for: &[("csr_matvec.c", 310)],
        functions: &["CSRMatrixMatvecOutOfPlace"],
        footprint: 1.1,
        needs: Needs::AnyShape,
    },
    Kernel {
        name: "l1-jacobi",
        computes: "one sweep of the ℓ1-Jacobi smoother",
        stands_for: &[("ams.c", 3672)],
        functions: &[
            "ParCSRRelaxThreads",
            "ParCSRRelax",
            "BoomerAMGRelaxWeightedJacobi_core",
            "BoomerAMGRelax18WeightedL1Jacobi",
        ],
        footprint: 1.1,
        needs: Needs::Diagonal,
    },
    Kernel {
        name: "spmv-transpose",
        computes: "the restriction y = Pᵀ x",
        stands_for: &[("csr_matvec.c", 564)],
        functions: &["CSRMatrixMatvecT"],
        footprint: 1.7,
        needs: Needs::AnyShape,
    },
    Kernel {
        name: "spgemm",
        computes: "a sparse matrix product: count, then fill",
        stands_for: &[
            ("par_csr_matop.c", 195),
            ("par_csr_matop.c", 946),
            ("csr_matop.c", 225),
            ("csr_matop.c", 286),
        ],
        functions: &["ParMatmul", "ParMatmul_RowSizes", "CSRMatrixMultiply"],
        footprint: 2.1,
        needs: Needs::Square,
    },
    Kernel {
        name: "pmis",
        computes: "PMIS coarsening",
        stands_for: &[("par_coarsen.c", 2361), ("par_coarsen.c", 2465)],
        functions: &["BoomerAMGCoarsenPMIS"],
        footprint: 1.7,
        needs: Needs::Square,
    },
    Kernel {
        name: "strength",
        computes: "the strong connections of each row",
        stands_for: &[("par_strength.c", 451), ("par_strength.c", 498)],
        functions: &["BoomerAMGCreateS"],
        footprint: 2.0,
        needs: Needs::Diagonal,
    },
    Kernel {
        name: "strength-second",
        computes: "strong connections at distance two, among coarse points",
        stands_for: &[("par_strength.c", 1743), ("par_strength.c", 2024)],
        functions: &["BoomerAMGCreate2ndS"],
        footprint: 1.6,
        needs: Needs::Square,
    },
    Kernel {
        name: "l1-norms",
        computes: "the ℓ1 norm of each row",
        stands_for: &[("ams.c", 3388)],
        functions: &["ParCSRComputeL1NormsThreads", "CSRMatrixComputeRowSum"],
        footprint: 1.0,
        needs: Needs::AnyShape,
    },
];

/// The kernels that also have a tuned variant.
pub const TUNED: [&str; 3] = ["spmv", "residual", "l1-jacobi"];

/// Bytes and flops of one row of 27 entries, with AMG's 64-bit indices. The other kernels' depend
/// on the hierarchy.
struct RowWork {
    kernel: &'static str,
    bytes: f64,
    flops: f64,
}

const ROW_WORK: [RowWork; 4] = [
    RowWork {
        kernel: "l1-jacobi",
        bytes: 488.0,
        flops: 57.0,
    },
    RowWork {
        kernel: "residual",
        bytes: 464.0,
        flops: 54.0,
    },
    RowWork {
        kernel: "spmv",
        bytes: 456.0,
        flops: 54.0,
    },
    RowWork {
        kernel: "l1-norms",
        bytes: 232.0,
        flops: 27.0,
    },
];

/// The bytes for each flop of a profiled loop, if it works as the kernel that stands for it does on
/// AMG's own problem.
pub fn bytes_per_flop(standing: &[&Kernel]) -> Option<(&'static str, f64)> {
    let work = ROW_WORK
        .iter()
        .find(|work| standing.iter().any(|kernel| kernel.name == work.kernel))?;
    Some((work.kernel, work.bytes / work.flops))
}

/// Compilers place a loop's head a few lines apart.
const HEAD_WITHIN_LINES: u32 = 5;

pub fn named(name: &str) -> Option<&'static Kernel> {
    KERNELS.iter().find(|kernel| kernel.name == name)
}

/// The kernels that stand for a profiled loop. Lines differ between versions, so a function's name
/// decides where there is one.
pub fn standing_for(
    file: Option<&str>,
    line: Option<u32>,
    function: Option<&str>,
) -> Vec<&'static Kernel> {
    let (file, plain) = (file.map(base_name), function.map(plain_name));
    let by_function = |kernel: &&Kernel| plain.is_some_and(|name| kernel.functions.contains(&name));
    let by_line = |kernel: &&Kernel| {
        let is_near = |(name, head): &(&str, u32)| {
            file == Some(name) && line.is_some_and(|line| line.abs_diff(*head) <= HEAD_WITHIN_LINES)
        };
        kernel.stands_for.iter().any(is_near)
    };
    let names_hypre = function.is_some_and(|name| name.contains("hypre_"));
    KERNELS
        .iter()
        .filter(|kernel| by_function(kernel) || !names_hypre && by_line(kernel))
        .collect()
}

/// `hypre_CSRMatrixMatvecTHost._omp_fn.2` gives `CSRMatrixMatvecT`.
fn plain_name(function: &str) -> &str {
    let name = function
        .split_once("hypre_")
        .map_or(function, |(_, rest)| rest);
    let name = name
        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .next()
        .unwrap_or(name);
    name.strip_suffix("Host").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(file: &str, line: u32, function: Option<&str>) -> Vec<&'static str> {
        standing_for(Some(file), Some(line), function)
            .iter()
            .map(|kernel| kernel.name)
            .collect()
    }

    #[test]
    fn loops_find_their_kernels_by_line_or_by_function() {
        assert_eq!(names("/src/ams.c", 3672, None), ["l1-jacobi"]);
        assert_eq!(
            names("csr_matvec.c", 311, Some(".omp_outlined..5")),
            ["spmv", "residual"]
        );
        assert_eq!(
            names(
                "csr_matvec.c",
                310,
                Some("hypre_CSRMatrixMatvecTHost._omp_fn.2")
            ),
            ["spmv-transpose"]
        );
        assert_eq!(
            names(
                "par_strength.c",
                9,
                Some("hypre_BoomerAMGCreate2ndS.extracted.7")
            ),
            ["strength-second"]
        );
        assert!(names("ams.c", 3672, Some("hypre_AMSSetup")).is_empty());
        assert!(names("my_ams.c", 3672, None).is_empty());
    }
}
