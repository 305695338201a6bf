//! Experiments that were cut off, garbled, pruned or renamed.

use crate::basics::{repository, shared};
use looplens::import::{self, File};
use rand::{RngExt, SeedableRng, rngs::StdRng};

#[test]
fn cut_and_garbled_files_give_no_figure_that_they_do_not_hold() {
    let mut random = StdRng::seed_from_u64(6);
    let mut accepted = 0;
    for fixture in ["heat_HBM", "loops.html", "loops_index.html", "report.txt"] {
        let clean = import::read_path(&repository("tests/fixtures/maqao").join(fixture)).unwrap();
        for _ in 0..300 {
            let mut files: Vec<File> = clean.clone();
            let bytes = &mut files[random.random_range(0..clean.len())].bytes;
            let at = random.random_range(0..bytes.len());
            if random.random() {
                bytes.truncate(at)
            } else {
                bytes[at] = random.random()
            }
            let text: String = files
                .iter()
                .map(|file| String::from_utf8_lossy(&file.bytes).replace(',', ".") + " ")
                .collect();
            let held: Vec<f64> = text
                .split(|letter: char| !letter.is_ascii_digit() && !".eE".contains(letter))
                .filter_map(|word| word.parse().ok())
                .collect();
            let Ok(import) = import::read(files) else {
                continue;
            };
            for run in import.document.runs {
                let of_loops = run.loops.iter().flat_map(|asm| {
                    [
                        asm.wall_time_s,
                        asm.max_time_s,
                        asm.coverage_pct,
                        asm.vec_ratio_pct,
                        asm.gflops,
                    ]
                });
                assert!(
                    of_loops
                        .chain([run.wall_time_s])
                        .flatten()
                        .all(|figure| held.contains(&figure)),
                    "{run:?} from {text}"
                );
            }
            accepted += 1;
        }
    }
    assert!(accepted > 50, "{accepted}");
}

#[test]
fn pruning_and_renaming_neither_lose_nor_double_a_run() {
    let Some(folder) = shared("corpus/maqao/scalability-2026-gfortran") else {
        return;
    };
    let changes: [fn(&str) -> Option<String>; 5] = [
        |path| (!path.contains("/shared/")).then(|| path.into()),
        |path| (!path.contains("/shared/run_")).then(|| path.into()),
        |path| (!path.contains("/lprof_run_1/")).then(|| path.into()),
        |path| Some(path.replace("/RESULTS/", "/results_old/")),
        |path| Some(path.replace("/shared/", "/shared_old/")),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let files = import::read_path(&folder)
            .unwrap()
            .into_iter()
            .filter_map(|file| {
                Some(File {
                    path: change(&file.path)?,
                    ..file
                })
            });
        let runs = import::read(files.collect()).unwrap().document.runs;
        let threads: Vec<_> = runs
            .iter()
            .map(|run| run.labels.get("threads").map_or("none", String::as_str))
            .collect();
        assert_eq!(threads, ["1", "2", "4", "8"], "change {index}");
    }
}

#[test]
fn a_damaged_workbook_is_refused_or_reads_the_same() {
    let Some(folder) = shared("corpus/maqao/xlsx-2.14-bt-mz") else {
        return;
    };
    let clean = import::read_path(&folder).unwrap();
    let mut random = StdRng::seed_from_u64(8);
    let whole = import::read(clean.clone()).unwrap().document;
    for _ in 0..12 {
        let mut files = clean.clone();
        let at = random.random_range(0..files[0].bytes.len());
        if random.random() {
            files[0].bytes.truncate(at)
        } else {
            files[0].bytes[at] ^= 0x55
        }
        assert!(
            import::read(files).map_or(true, |import| import.document == whole),
            "at {at}"
        );
    }
}
