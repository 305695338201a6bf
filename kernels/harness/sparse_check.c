/* Sizes and checks sparse results. A row's terms are summed in a hash table, where the kernels use markers. */
#include "harness.h"

enum { FIRST_SLOTS = 64 };

/* Belongs to the current row if its stamp is the row's. */
typedef struct {
    Index stamp, column;
    Sum sum;
} Slot;

struct ExpectedRow {
    Slot *slots;
    size_t size;
    Index stamp, entries;
};

static ExpectedRow empty_row(size_t size) {
    return (ExpectedRow){allocate(size, sizeof(Slot)), size, 0, 0};
}

static Slot *slot_of(const ExpectedRow *row, Index column) {
    size_t at = (size_t)((uint64_t)column * 0x9e3779b97f4a7c15u >> 32) & (row->size - 1);
    while (row->slots[at].stamp == row->stamp && row->slots[at].column != column)
        at = (at + 1) & (row->size - 1);
    return &row->slots[at];
}

static void grow(ExpectedRow *row) {
    const ExpectedRow old = *row;
    row->size *= 2;
    row->slots = allocate(row->size, sizeof(Slot));
    for (size_t at = 0; at < old.size; at++)
        if (old.slots[at].stamp == old.stamp)
            *slot_of(row, old.slots[at].column) = old.slots[at];
}

void expect_term(ExpectedRow *row, Index column, double term) {
    if ((size_t)row->entries > row->size / 2)
        grow(row);
    Slot *slot = slot_of(row, column);
    if (slot->stamp != row->stamp) {
        *slot = (Slot){row->stamp, column, {0, 0, 0}};
        row->entries++;
    }
    add_term(&slot->sum, term);
}

static void collect(ExpectedRow *row, Index i, Terms *terms) {
    row->stamp = i + 1;
    row->entries = 0;
    terms(row, i);
}

Csr allocate_expected(Index rows, Index columns, Terms *terms) {
    Index *lengths = allocate((size_t)rows + 1, sizeof(Index));
#pragma omp parallel
    {
        ExpectedRow want = empty_row(FIRST_SLOTS);
#pragma omp for
        for (Index i = 0; i < rows; i++) {
            collect(&want, i, terms);
            lengths[i + 1] = want.entries;
        }
    }
    return allocate_pattern(rows, columns, lengths, EQUAL_ROWS);
}

void forget_starts(const Csr *result) {
    for (Index i = 0; i <= result->rows; i++)
        result->start[i] = 0;
}

static void expect_row(const ExpectedRow *want, const Csr *got, Index i) {
    expect_equal("the length of row", i, got->start[i + 1] - got->start[i], want->entries);
    for (Index k = got->start[i]; k < got->start[i + 1]; k++) {
        Slot *slot = slot_of(want, got->column[k]);
        if (slot->stamp != want->stamp || slot->sum.terms == 0)
            fail("wrong answer: row %lld has a stray or repeated column %lld", (long long)i, (long long)got->column[k]);
        if (got->value)
            expect_close("an entry of row", i, got->value[k], slot->sum);
        slot->sum.terms = 0;
    }
}

void expect_rows(const Csr *got, Terms *terms) {
#pragma omp parallel
    {
        ExpectedRow want = empty_row(FIRST_SLOTS);
#pragma omp for
        for (Index i = 0; i < got->rows; i++) {
            collect(&want, i, terms);
            expect_row(&want, got, i);
        }
    }
}
