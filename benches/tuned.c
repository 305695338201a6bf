/* Times the tuned spmv, oneMKL's, hypre's and one read of the values in turns, on one matrix.
 * Prints what the conversion chose, its seconds, and then those of the four for each round. */
#include "patterns.h"

#include <mkl_spblas.h>
#include <seq_mv.h>

enum { TUNED, MKL, HYPRE, LIMIT, CONTENDERS, EXPECTED_CALLS = 100000 };
static const struct matrix_descr GENERAL = {.type = SPARSE_MATRIX_TYPE_GENERAL};

static Csr a;
static double *x, *y;
static sparse_matrix_t mkl_a;
static hypre_CSRMatrix *hypre_a;
static hypre_Vector *hypre_x, *hypre_y;
static volatile double sink;
char tuned_choice[64];

static hypre_Vector *as_hypre(double *data, Index length) {
    hypre_Vector *vector = hypre_SeqVectorCreate(length);
    hypre_VectorData(vector) = data;
    hypre_SeqVectorInitialize(vector);
    return vector;
}

static void prepare_peers(void) {
    if (mkl_sparse_d_create_csr(&mkl_a, SPARSE_INDEX_BASE_ZERO, a.rows, a.columns, a.start,
            a.start + 1, a.column, a.value) ||
        mkl_sparse_set_mv_hint(mkl_a, SPARSE_OPERATION_NON_TRANSPOSE, GENERAL, EXPECTED_CALLS) ||
        mkl_sparse_optimize(mkl_a))
        fail("MKL refused the matrix");
    HYPRE_Init();
    hypre_a = hypre_CSRMatrixCreate(a.rows, a.columns, a.start[a.rows]);
    hypre_CSRMatrixI(hypre_a) = a.start;
    hypre_CSRMatrixJ(hypre_a) = a.column;
    hypre_CSRMatrixData(hypre_a) = a.value;
    hypre_x = as_hypre(x, a.columns);
    hypre_y = as_hypre(y, a.rows);
}

/* In four streams, which a core reads faster than one. */
static void read_values(void) {
    enum { STREAMS = 4, LINE = 8 };
    double total = 0;
#pragma omp parallel reduction(+ : total)
    {
        const Range own = own_block(a.start[a.rows] / (STREAMS * LINE));
        const size_t length = (size_t)(own.end - own.begin) * LINE;
        const double *first = a.value + (size_t)own.begin * STREAMS * LINE;
        double sums[LINE] = {0};
        for (const double *line = first; line < first + length; line += LINE)
#pragma omp simd
            for (int k = 0; k < LINE; k++)
                sums[k] += (line[k] + line[length + k]) +
                    (line[2 * length + k] + line[3 * length + k]);
        for (int k = 0; k < LINE; k++)
            total += sums[k];
    }
    sink = total;
}

static double time_once(int contender) {
    const double start = omp_get_wtime();
    if (contender == TUNED)
        spmv(&a, x, y);
    else if (contender == MKL)
        mkl_sparse_d_mv(SPARSE_OPERATION_NON_TRANSPOSE, 1, mkl_a, GENERAL, x, 0, y);
    else if (contender == HYPRE)
        hypre_CSRMatrixMatvec(1, hypre_a, hypre_x, 0, hypre_y);
    else
        read_values();
    return omp_get_wtime() - start;
}

int main(int count, char **arguments) {
    if (count != 3)
        fail("usage: %s PATTERN ROUNDS", arguments[0]);
    a = pattern(arguments[1]);
    x = seeded_by_column(&a, EQUAL_ENTRIES, 1);
    y = allocate_by_row(&a, EQUAL_ENTRIES, sizeof(double));
    const double start = omp_get_wtime();
    convert_for_tuned(&a, EQUAL_ENTRIES);
    printf("%s\n%.9f\n", tuned_choice, omp_get_wtime() - start);
    prepare_peers();

    for (int contender = 0; contender < LIMIT; contender++) {
        unwritten(y, a.rows);
        time_once(contender);
#pragma omp parallel for
        for (Index i = 0; i < a.rows; i++)
            expect_close("element", i, y[i], row_times(&a, i, x));
    }
    for (int round = 0; round < atoi(arguments[2]); round++) {
        double seconds[CONTENDERS];
        for (int turn = 0; turn < CONTENDERS; turn++) {
            /* Forwards and backwards from each start, so that none always follows the same one. */
            const int contender = (round / 2 + (round % 2 ? turn : CONTENDERS - turn)) % CONTENDERS;
            seconds[contender] = time_once(contender);
        }
        printf("%.9f %.9f %.9f %.9f\n", seconds[TUNED], seconds[MKL], seconds[HYPRE],
            seconds[LIMIT]);
    }
    return 0;
}
