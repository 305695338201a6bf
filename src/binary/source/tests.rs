use super::*;

/// The text of each construct of a kind, with single blanks.
fn found(text: &str, language: Language, is_wanted: fn(Kind) -> bool) -> Vec<String> {
    let source = scan(text.to_owned(), language);
    let mut indices = Vec::from_iter((0..text.len()).flat_map(|offset| source.around(offset)));
    indices.sort_unstable();
    indices.dedup();
    indices.retain(|index| is_wanted(source.construct(*index).kind));
    let squeezed = |index| Vec::from_iter(source.text_of(index).split_whitespace()).join(" ");
    indices.into_iter().map(squeezed).collect()
}

fn c_loops(body: &str) -> Vec<String> {
    let text = format!("void f() {{\n{body}\n}}");
    found(&text, Language::C, Kind::is_loop)
}

#[test]
fn a_loop_has_only_its_own_text() {
    assert_eq!(
        c_loops("a = 0; for (;;) if (a) b(); else c(); d();\ndo x++; while (x); e();"),
        ["for (;;) if (a) b(); else c();", "do x++; while (x);"]
    );
    assert_eq!(
        c_loops("#pragma omp for\nfor (;;) {} while (a) ; do {} while (0);"),
        ["for (;;) {}", "while (a) ;"]
    );
    assert_eq!(
        c_loops("switch (a) { case A::B: for (;;) x(); default: y(); }\nagain: z(); goto again;"),
        ["for (;;) x();", "again: z(); goto again;"]
    );
}

#[test]
fn comments_strings_and_macros_hide_no_loop_and_make_none() {
    let body = r#"/* for (;;) { */ puts("for (;;) { \" "); c = '{'; n = 1'000; // while (1) {
        s = R"x( " for (;;) { )x";
        #define SPIN for (;;) { \
            while (1)
        TIMER_START(a) OMP_FOR while (a) b();"#;
    assert_eq!(c_loops(body), ["while (a) b();"]);
}

#[test]
fn conditional_branches_keep_their_braces_in_pairs() {
    let body = "#if A\nfor (a;;) {\n#else\nfor (b;;) {\n#endif\nx(); }\n\
                #if 0\nit's { off\n#else\nwhile (c) y();\n#endif";
    assert_eq!(
        c_loops(body),
        [
            "for (a;;) { #else for (b;;) { #endif x(); }",
            "while (c) y();"
        ]
    );
}

#[test]
fn functions_are_found_in_classes_and_namespaces() {
    let text = "namespace a { template <class T = int> struct B : C<T> { public: \
                B() : x{1}, y{2} {} int operator()(int i) const { return i; } }; } \
                int t[] = {1}; struct S *g() { }";
    assert_eq!(
        found(text, Language::C, Kind::is_callable),
        [
            "B() : x{1}, y{2} {}",
            "int operator()(int i) const { return i; }",
            "struct S *g() { }"
        ]
    );
}

#[test]
fn rust_has_loops_where_for_and_braces_mean_other_things() {
    let text = "impl<'a> T for S<'a> { fn f(g: impl for<'b> Fn(&'b u8)) { /* /* */ loop { */ \
                let c = '{'; let r = r#\"\" loop {\"#; for P { x } in y { z(); } \
                match c { 'a' | 'b' => while let Q { q } = n() {}, _ => {} } } }";
    assert_eq!(
        found(text, Language::Rust, Kind::is_loop),
        ["for P { x } in y { z(); }", "while let Q { q } = n() {}"]
    );
}

#[test]
fn fortran_tells_loops_from_assignments() {
    let text = "do = 1\ndone = f(1, 2)\nprint *, 'do i = 1, 2 ! &'\nx = 0; do i = 1, &\n\
                ! note\n & 2; y = 1; end do; z = 2\nwhere (a > 0)\n a = 1\nend where\n";
    assert_eq!(
        found(text, Language::FreeFortran, Kind::is_loop),
        ["do i = 1, & ! note & 2; y = 1; end do"]
    );
    assert_eq!(
        found(text, Language::FreeFortran, |it| it == Kind::ArrayStatement),
        ["where (a > 0) a = 1 end where"]
    );
    let text = "      DO10I=1.5\n      DO10I=1,5\n      DO 10 J=1,\n     !5\n   10 X=1\n";
    assert_eq!(
        found(text, Language::FixedFortran, Kind::is_loop),
        ["DO10I=1,5 DO 10 J=1, !5 10 X=1", "DO 10 J=1, !5 10 X=1"]
    );
}

#[test]
fn any_text_is_scanned_to_its_end() {
    use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};
    let words = "{ } ( ) [ ] ; , : | ' \" \\ /* */ // # #if #else #endif \n \n é for while do if \
                 else case goto a 10 = => fn loop in impl struct R\" r#\" end & ! where";
    let words = Vec::from_iter(words.split(' '));
    let mut random = StdRng::seed_from_u64(1);
    let mut texts = vec!["{".repeat(50_000) + &"}".repeat(50_000)];
    texts.push(format!("f() {{ {} ; }}", "for (;;) ".repeat(1000)));
    for _ in 0..2000 {
        let chosen = (0..30).map(|_| *words.choose(&mut random).unwrap());
        texts.push(format!("f() {{ {} }}", Vec::from_iter(chosen).join(" ")));
    }
    for text in texts {
        for language in [Language::C, Language::Rust, Language::FixedFortran] {
            let source = scan(text.clone(), language);
            for index in (0..text.len().min(200)).flat_map(|offset| source.around(offset)) {
                assert!(text.contains(source.text_of(index).trim_start()));
                assert!(source.first_line(index) <= source.last_line(index));
            }
        }
    }
}
