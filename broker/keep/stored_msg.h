/* A message as it lies on disk. Its times are wall times there, as they must outlast a restart. */
#pragma once

#include "base/buf.h"
#include "broker/flow/msg.h"

size_t stored_msg_size(const struct msg *msg);
/* `wall_offset` is wall time less monotonic time. */
void stored_msg_pack(struct buf *out, const struct msg *msg, uint64_t wall_offset);
/* NULL if memory runs out. Any thread may call these two. */
struct msg *stored_msg_unpack(size_t *account, struct bytes stored, uint64_t wall_offset);
mono_ns stored_msg_expiry(struct bytes stored, uint64_t wall_offset);
