#include "../harness.h"

static Csr s;
static double *measure, *live;
static Index *undecided, *is_coarse;
static Coarse want;
static Visits visits;

void case_prepare(Source source) {
    const Csr a = load_matrix(source, EQUAL_ROWS);
    s = strong_graph(&a);
    measure = pmis_measures(&s);
    want = reference_coarsening(&s, measure);
    live = allocate_by_row(&s, EQUAL_ROWS, sizeof(double));
    undecided = allocate_by_row(&s, EQUAL_ROWS, sizeof(Index));
    is_coarse = allocate_by_row(&s, EQUAL_ROWS, sizeof(Index));
}

void case_call(void) {
    visits = pmis(&s, measure, live, undecided, is_coarse);
}

void case_check(void) {
    for (Index i = 0; i < s.rows; i++)
        expect_equal("the coarse mark of point", i, is_coarse[i], want.number[i] >= 0);
}

Work case_work(void) {
    return pmis_work(&s, visits);
}
