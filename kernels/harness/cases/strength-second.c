#include "../harness.h"

static Csr s, second;
static Coarse coarse;
static Index *markers, *totals;

static void expect_terms(ExpectedRow *want, Index c) {
    const Index i = coarse.point[c];
    for (Index ij = s.start[i]; ij < s.start[i + 1]; ij++)
        for (Index jk = s.start[s.column[ij]]; jk < s.start[s.column[ij] + 1]; jk++)
            if (s.column[jk] != i && coarse.number[s.column[jk]] >= 0)
                expect_term(want, coarse.number[s.column[jk]], 1);
}

void case_prepare(Source source) {
    const Csr a = load_matrix(source, EQUAL_ROWS);
    s = strong_graph(&a);
    coarse = reference_coarsening(&s, pmis_measures(&s));
    markers = allocate_for_each_thread(coarse.count, sizeof(Index));
    totals = allocate_for_each_thread(1, sizeof(Index));
    second = allocate_expected(coarse.count, coarse.count, expect_terms);
    forget_starts(&second);
}

void case_call(void) {
    strength_second_count(&s, &coarse, markers, totals, second.start);
    strength_second_fill(&s, &coarse, markers, &second);
}

void case_check(void) {
    expect_rows(&second, expect_terms);
}

Work case_work(void) {
    return strength_second_work(&s, &coarse, &second, omp_get_max_threads());
}
