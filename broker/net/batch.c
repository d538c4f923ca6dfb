#include "broker/net/batch.h"

#include <stdlib.h>

void batch_borrow(struct batch *batch, struct bytes data, void *owner, void (*release)(void *))
{
    ASSERT(batch_can_borrow(batch) && data.len);
    batch->loans[batch->loan_count++] = (struct batch_loan){batch->bytes.len, data, owner, release};
    batch->lent_bytes += data.len;
}

size_t batch_pieces(const struct batch *batch, struct iovec *pieces)
{
    size_t count = 0, at = batch->start;
    for (size_t i = batch->first_loan; i < batch->loan_count; i++) {
        const struct batch_loan *loan = &batch->loans[i];
        if (loan->offset > at)
            pieces[count++] = (struct iovec){batch->bytes.data + at, loan->offset - at};
        pieces[count++] = (struct iovec){(void *)loan->data.data, loan->data.len};
        at = loan->offset;
    }
    if (batch->bytes.len > at)
        pieces[count++] = (struct iovec){batch->bytes.data + at, batch->bytes.len - at};
    return count;
}

void batch_advance(struct batch *batch, size_t count)
{
    for (; batch->first_loan < batch->loan_count; batch->first_loan++) {
        struct batch_loan *loan = &batch->loans[batch->first_loan];
        size_t own = min_u64(count, loan->offset - batch->start);
        size_t lent = min_u64(count - own, loan->data.len);
        batch->start += own;
        batch->lent_bytes -= lent;
        loan->data = bytes_skip(loan->data, lent);
        count -= own + lent;
        if (loan->data.len)
            return;
        loan->release(loan->owner);
    }
    batch->start += count;
}

static void forget(struct batch *batch)
{
    buf_clear(&batch->bytes);
    batch->start = batch->loan_count = batch->first_loan = batch->lent_bytes = 0;
}

void batch_clear(struct batch *batch)
{
    batch_advance(batch, batch_size(batch));
    forget(batch);
}

struct batch *batch_detach(struct batch *batch)
{
    size_t loan_count = batch->loan_count - batch->first_loan;
    struct batch *rest = malloc(sizeof *rest + loan_count * sizeof *batch->loans);
    if (!rest)
        return NULL;
    *rest = (struct batch){
        .loans = (struct batch_loan *)(rest + 1),
        .loan_count = loan_count,
        .loan_capacity = loan_count,
        .lent_bytes = batch->lent_bytes,
    };
    buf_append(&rest->bytes, bytes_skip(buf_bytes(&batch->bytes), batch->start));
    if (rest->bytes.failed) {
        free(rest);
        return NULL;
    }
    for (size_t i = 0; i < loan_count; i++) {
        rest->loans[i] = batch->loans[batch->first_loan + i];
        rest->loans[i].offset -= batch->start;
    }
    forget(batch);
    return rest;
}

void batch_free(struct batch *batch)
{
    if (!batch)
        return;
    batch_clear(batch);
    buf_fini(&batch->bytes);
    free(batch);
}
