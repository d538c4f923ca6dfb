/* Bytes to and from one connection's socket, through TLS if it has any. */
#pragma once

#include "broker/net/conn.h"

#include <sys/socket.h>

enum transport_result { TRANSPORT_DONE, TRANSPORT_BLOCKED, TRANSPORT_BROKEN };

/* Appends what has arrived to `in`. Returns NULL, or a static text if no more ever will. */
const char *transport_read(struct conn *conn, struct buf *in);
/* Advances `batch` past what was taken. If blocked, call it again when the socket has room. */
enum transport_result transport_write(struct conn *conn, struct batch *batch);
/* Follows the last write, and tells the peer that it was the last. */
enum transport_result transport_end(struct conn *conn);

/* Writes "host:port". */
void transport_name(const struct sockaddr *address, socklen_t len, char text[CONN_ADDRESS_SIZE]);
