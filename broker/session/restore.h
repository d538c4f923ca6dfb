/* Start-up: from the store back to retained messages, overrides and offline sessions. */
#pragma once

#include "broker/session/session.h"

/* `listeners` are those of the config, in its order. From now on the hub keeps all in `store`. */
bool restore_hub(struct hub *hub, struct store *store, struct listener *listeners,
                 struct buf *error);
