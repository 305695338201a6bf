#include "../harness.h"

static Csr a, p, q;
static Index *markers, *totals;

static void expect_terms(ExpectedRow *want, Index i) {
    for (Index ak = a.start[i]; ak < a.start[i + 1]; ak++)
        for (Index pj = p.start[a.column[ak]]; pj < p.start[a.column[ak] + 1]; pj++)
            expect_term(want, p.column[pj], a.value[ak] * p.value[pj]);
}

void case_prepare(Source source) {
    a = load_matrix(source, EQUAL_ROWS);
    p = interpolation(&a);
    markers = allocate_for_each_thread(p.columns, sizeof(Index));
    totals = allocate_for_each_thread(1, sizeof(Index));
    q = allocate_expected(a.rows, p.columns, expect_terms);
    q.value = unwritten(allocate_by_entry(&q, EQUAL_ROWS, sizeof(double)), q.start[q.rows]);
    forget_starts(&q);
}

void case_call(void) {
    spgemm_count(&a, &p, markers, totals, q.start);
    spgemm_fill(&a, &p, markers, &q);
}

void case_check(void) {
    expect_rows(&q, expect_terms);
}

Work case_work(void) {
    return spgemm_work(&a, &p, &q, omp_get_max_threads());
}
