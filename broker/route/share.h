/* Choosing the member of a shared subscription that gets a message. */
#pragma once

#include "broker/route/group.h"

void share_deliver(struct share *share, struct msg *msg);
/* Gives a message that a departed member never acknowledged to another, if the share has one. */
void share_hand_on(struct router *router, uint32_t share_id, struct msg *msg);
