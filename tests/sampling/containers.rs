//! A program whose path means another file to us than to itself.

use super::{
    basics::{Finish, Scratch, program, skip},
    build,
    command::{profile, written},
};
use std::process::Command;

const SPIN: &str = "__attribute__((noinline)) void NAME(void) {\n  double x = 0;\n  \
    for (long i = 0; i < 200000000; i++)\n    x = x * 0.5 + 1;\n  volatile double kept = x;\n  \
    (void)kept;\n}\nint main(void) { NAME(); }\n";

#[test]
fn a_program_in_another_mount_namespace_is_read_from_its_own_files() {
    let Some(unshare) = program("unshare") else {
        return;
    };
    if !Command::new(unshare)
        .args(["-rm", "true"])
        .status()
        .unwrap()
        .success()
    {
        return skip("mount namespaces");
    }
    let scratch = Scratch::new();
    for side in ["host", "image"] {
        let source = scratch.write(
            &format!("{side}/app.c"),
            SPIN.replace("NAME", &format!("of_{side}")),
        );
        if build("gcc -O2 -g", &source, scratch.path(&format!("{side}/app"))).is_none() {
            return;
        }
    }
    // The second one's file is gone from all views when it ends.
    for mount in [
        "mount --bind image host",
        "mount -t tmpfs none host && cp image/app host",
    ] {
        let mut command = profile(&scratch, "-o out.json -- unshare -rm sh -c");
        command.arg(format!("{mount} && host/app")).succeeds();
        let run = written(&scratch, "out.json");
        let hot = &run.loops[0];
        assert_eq!(
            hot.function.as_deref(),
            Some("of_image"),
            "{:?}",
            run.warnings
        );
        assert_eq!(hot.line, Some(3));
    }
}
