//! Time by line, and assembly tied to lines.

use super::*;

#[test]
fn a_loops_lines_add_up_and_inlined_code_counts_for_its_call() {
    for compiler in ["g++", "clang++-16"] {
        let Some(project) = Project::built(compiler, "copies.cpp") else {
            continue;
        };
        let run = project.profile("--repeats 2");
        for asm in run.loops.iter().filter(|asm| asm.file.is_some()) {
            let has_text = asm.source.is_some() || asm.assembly.is_some();
            let total: f64 = asm.lines.iter().map(|it| it.wall_time_s).sum();
            let expected = asm.wall_time_s.filter(|_| has_text).unwrap_or(0.0);
            assert!((total - expected).abs() < 1e-12, "{asm:?}");
            let rows = asm.assembly.as_deref().unwrap_or_default().lines().count();
            assert_eq!(asm.assembly_lines.len(), rows);
        }
        // The arithmetic lies in a header's function, and in a lambda that a header's loop runs.
        for (mark, instruction, line) in
            [("smooth", "mulsd", "inlined"), ("root", "addsd", "shift")]
        {
            let asm = loops_at(&run, "copies.cpp", mark)[0];
            let line = Some(marked("copies.cpp", line));
            let rows = asm.assembly.as_ref().unwrap().lines();
            let rows = rows.zip(&asm.assembly_lines);
            let rows = Vec::from_iter(rows.filter(|(text, _)| text.contains(instruction)));
            assert!(
                !rows.is_empty() && rows.iter().all(|(_, it)| **it == line),
                "{rows:?}"
            );
            let has_code = |it: &Option<u32>| asm.assembly_lines.contains(it);
            assert!(asm.lines.iter().any(|it| it.line.is_some()));
            assert!(asm.lines.iter().all(|it| has_code(&it.line)));
        }
    }
}
