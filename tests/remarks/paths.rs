//! Paths are relative to wherever the compiler ran, and files share names.

use super::*;

/// `a/loop.c` and `b/loop.c` have a loop at the same line and column. Only a's is vectorized.
fn namesakes() -> Option<Project> {
    let project = Project::needing(&["clang-16", "make"])?;
    for (folder, number) in [("a", "int"), ("b", "double")] {
        let source = format!(
            "{number} {folder}_data[4000];\ndouble {folder}(int n) {{\n    {number} sum = 0;\n    \
             for (int i = 0; i < n; i++)\n        sum += {folder}_data[i];\n    return sum;\n}}\n"
        );
        project.0.write(&format!("{folder}/loop.c"), source);
        let rule = "loop.o: loop.c\n\tclang-16 -g -O3 $(FLAGS) -c loop.c\n";
        project.0.write(&format!("{folder}/Makefile"), rule);
    }
    project.0.write(
        "main.c",
        "#include \"repeat.h\"\ndouble a(int), b(int);\n\
         int main(void) { REPEAT(a(4000)); REPEAT(b(4000)); }\n",
    );
    Some(project)
}

const LINK: &str = "clang-16 -g main.c a/loop.o b/loop.o -o app";

fn said_of(run: &Run) -> [Said; 2] {
    ["a", "b"].map(|name| {
        let is_it = |asm: &&Loop| asm.function.as_deref() == Some(name);
        said(&run.loops.iter().find(is_it).unwrap().remarks)
    })
}

const RIGHT: [Said; 2] = [Said::Vectorized, Said::Scalar(Some(Hindrance::Reordering))];

#[test]
fn makes_folders_tell_namesakes_apart() {
    let Some(project) = namesakes() else { return };
    project.shell(&format!(
        "for it in a b; do make -C $it FLAGS='{CLANG_LOG}' &> $it.log; done
         cat a.log b.log > log; {LINK}"
    ));
    assert_eq!(said_of(&project.profile("--remarks log")), RIGHT);
    // Nothing in a's log rules out that a command went to b's folder.
    let run = project.profile("--remarks a.log");
    assert_no_remarks_but_warning(&run, "another file of that name");
    project.shell("grep -v directory log > quiet");
    let run = project.profile("--remarks quiet");
    assert_no_remarks_but_warning(&run, "another file of that name");
}

#[test]
fn a_record_is_of_the_file_beside_it() {
    let Some(project) = namesakes() else { return };
    project.shell(&format!(
        "make -C a FLAGS={RECORD}; make -C b FLAGS={RECORD}; {LINK}"
    ));
    assert_eq!(said_of(&project.profile("--remarks .")), RIGHT);
    let run = project.profile("--remarks b/loop.opt.yaml");
    assert_eq!(said_of(&run)[0], Said::Nothing);
}

#[test]
fn a_build_folder_leads_to_the_sources_beside_it() {
    for top in ["..", "\"$top\""] {
        let Some(project) = namesakes() else { return };
        project.shell(&format!(
            "top=$PWD; mkdir -p 'the build'; cd 'the build'
             for it in a b; do
                 clang-16 -g -O3 {CLANG_LOG} {RECORD} -c {top}/$it/loop.c -o $it.o
             done 2> ../log
             clang-16 -g ../main.c a.o b.o -o ../app"
        ));
        assert_eq!(said_of(&project.profile("--remarks log")), RIGHT);
        assert_eq!(said_of(&project.profile("--remarks .")), RIGHT);
    }
}
