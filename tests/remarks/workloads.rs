//! Workloads collect remarks by themselves, and the build does not notice.

use super::{
    causes::{BY_CLANG, BY_GCC},
    *,
};

const MAKEFILE: &str = "app: causes.o empty.o\n\t$(CC) $(CFLAGS) $(OPENMP) $^ -o $@ -lm\n\
    %.o: %.c\n\t$(CC) $(CFLAGS) $(OPENMP) -Wall -Werror -c $<\n";

impl Project {
    /// The run, and what was printed beside it.
    fn measure(&self, compiler: &str, build: &str) -> (Run, String) {
        self.0.write("Makefile", MAKEFILE);
        self.0.write(
            "empty.c",
            "void clear(int n, int *a) { while (n--) a[n] = n; }\n",
        );
        let home = Scratch::new();
        let temporary = home.path("with space");
        fs::create_dir(&temporary).unwrap();
        let config = format!(
            "[flags]\nplain = '-O3'\n[compilers.own]\npath = '{compiler}'\n\
             [workloads.w]\nfolder = {:?}\nbuild = '''{build}'''\nrun = './app'\ncount = false",
            self.0.path("")
        );
        let options = "measure --workload w --compiler own --flags plain --repeats 1 --config";
        let mut command = looplens();
        command
            .env("TMPDIR", &temporary)
            .args(options.split(' '))
            .arg(home.write("node.toml", config));
        let output = command.output().unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{messages}");
        let mut document: Document = serde_json::from_slice(&output.stdout).unwrap();
        (document.runs.remove(0), messages)
    }
}

#[test]
fn a_parallel_make_gives_remarks_and_the_same_machine_code() {
    for (compiler, expected) in [("gcc", BY_GCC), ("clang-16", BY_CLANG)] {
        let Some(project) = Project::needing(&[compiler, "make", "objdump"]) else {
            continue;
        };
        let kept = project.0.path("kept");
        let build = format!(
            "make -j2; cp app {}; $CC -Werror -E causes.c > /dev/null\n\
             $CC -Werror causes.o $OPENMP -lm -o linked\n\
             if echo wrong > trial.c && $CC -c trial.c 2> /dev/null; then exit 1; fi",
            kept.display()
        );
        let (run, messages) = project.measure(compiler, &build);
        assert_said(&run, "causes.c", &expected);
        assert_eq!(run.labels["flags"], "-O3 -g -fopenmp");
        assert!(!run.has_warning(WarningKind::Build) && !run.has_warning(WarningKind::Remarks));
        assert!(!messages.contains("vectoriz"), "{messages}");
        project.shell(&format!(
            "make CC={compiler} CFLAGS='-O3 -g' OPENMP=-fopenmp"
        ));
        let code = |file| project.shell(&format!("objdump -d {file} | tail -n +3"));
        assert_eq!(code("kept"), code("app"));
    }
}

#[test]
fn one_call_may_compile_several_sources_and_link_them() {
    for (compiler, expected) in [("gcc", BY_GCC), ("clang-16", BY_CLANG)] {
        let Some(project) = Project::needing(&[compiler]) else {
            continue;
        };
        let build = "$CC $CFLAGS $OPENMP -Werror causes.c empty.c -o app -lm";
        assert_said(&project.measure(compiler, build).0, "causes.c", &expected);
    }
}

#[test]
fn gcc_gives_them_at_link_time_too() {
    let Some(project) = Project::needing(&["gcc"]) else {
        return;
    };
    let build = "$CC $CFLAGS -flto -c causes.c; $CC -Werror causes.o -o app -lm";
    let (run, _) = project.measure("gcc", build);
    let expected = [
        ("until", Said::Scalar(Some(Hindrance::TripCount))),
        ("inner", Said::Vectorized),
    ];
    assert_said(&run, "causes.c", &expected);
}

#[test]
fn a_compiler_that_lacks_the_flags_builds_without_them() {
    let Some(project) = Project::needing(&["gcc"]) else {
        return;
    };
    let script =
        "#!/bin/sh\ncase \"$*\" in *-fdump*|*-fopt-info*) exit 1;; esac\nexec gcc \"$@\"\n";
    let old = project.0.write("old/cc", script);
    project.shell("chmod +x old/cc");
    let build = "$CC $CFLAGS causes.c -o app -lm";
    let (run, _) = project.measure(old.to_str().unwrap(), build);
    assert_said(&run, "causes.c", &[("plain", Said::Nothing)]);
}
