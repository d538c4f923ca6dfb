/*
 * What the broker knows of one client id: its subscriptions, its queue and what is in flight. A
 * connection attaches to it, and a persistent session outlives the connection.
 */
#pragma once

#include "broker/access/rights.h"
#include "broker/keep/journal.h"
#include "broker/net/listener.h"
#include "broker/route/subscriber.h"
#include "broker/session/hub.h"
#include "mqtt/topic.h"

#define SESSION_NEVER_EXPIRES UINT32_MAX

/* A connection as its session sees it. The protocol's own state starts with this. */
struct attachment {
    const struct attachment_ops *ops;
    struct conn *conn;
    struct session *session; /* NULL before attaching and after detaching */
};

struct attachment_ops {
    /* Logs `why`, tells the peer and closes. The session stays attached until it has closed. */
    void (*close)(struct attachment *attachment, uint8_t reason, const char *why);
    size_t (*held_bytes)(const struct attachment *attachment);
    /* Optional: a waiting message was dropped for room. */
    void (*dropped)(struct attachment *attachment);
};

/* The parts that a plain, clean session does without. */
struct session_extras {
    struct session *session;
    struct timer absence; /* for the will's delay, then for the session's expiry */
    mono_ns ends_at;      /* while offline */
    struct store_writer record;
    struct list charged; /* on hub.charged */
    struct will *will;
    struct policy_patch *request; /* the client's own */
    struct receipts *receipts;
    struct queue_policy *grace; /* see grace.h */

    struct timer loss_notice;
    struct msg *last_loss_notice;
    uint64_t next_loss_notice;       /* not before this many messages are sent */
    uint64_t told_lost, told_policy; /* what the latest notices said: a total, and a digest */
};

struct session {
    struct subscriber subscriber;
    struct attachment *attachment; /* NULL while offline */
    struct inflight *inflight;
    struct tally *tally; /* and through it, the policy */
    struct session_extras *extras;
    struct listener *listener; /* of its latest connection */
    struct identity identity;
    UT_hash_handle hh;
    uint64_t sent_bytes; /* of encoded messages, as a throttler counts them */
    uint32_t expiry_seconds;
    uint32_t subscription_bytes;
    uint16_t receive_maximum; /* of its latest connection */
    uint16_t census_number;   /* of the last that counted it */
    bool must_end : 1, wants_notices : 1, is_dropping : 1;
    char id[];
};

struct session *session_find(const struct hub *hub, struct bytes id);
/* Offline, with no policy until session_attach() or tuning_apply(). NULL if memory runs out. */
struct session *session_new(struct hub *hub, struct bytes id);
/* The session must be offline. Its will, if one is waiting, is published. */
void session_end(struct session *session);
/* The same with no will and no trace, as when the broker stops. */
void session_free(struct session *session);

/* Takes `identity`, for whose user the caller has taken a seat (see seats.h). */
void session_attach(struct session *session, struct attachment *attachment,
                    struct identity identity);
/* The connection is gone. The will takes its course, and the session ends unless it persists. */
void session_detach(struct session *session);
/* Closes the connection, if any, and detaches at once: the session may be gone afterwards. */
void session_disconnect(struct session *session, uint8_t reason, const char *why);
/* Returns false if memory runs out. */
bool session_set_expiry(struct session *session, uint32_t seconds);
/* While offline: the will's delay and the expiry count from now. */
void session_start_absence(struct session *session);
/* While offline: sets the timer for whichever of them comes first. */
void session_await_return(struct session *session);

/* After a reload: the rights and the policy that the session has now. It ends none at once. */
void session_review(struct session *session);
/* Gives back memory that is no longer needed. */
void session_tidy(struct session *session);
/* Makes them if need be; NULL if memory runs out. */
struct session_extras *session_extras(struct session *session);

static inline struct flow *session_flow(struct session *session)
{
    return &session->subscriber.flow;
}

/* NULL unless the session is stored. */
static inline struct journal *session_journal(const struct session *session)
{
    return journal_of(&session->subscriber.flow);
}

static inline struct session *session_of(const struct flow *flow)
{
    return CONTAINER_OF(flow, struct session, subscriber.flow);
}

static inline struct hub *session_hub(const struct session *session)
{
    return CONTAINER_OF(router_of(&session->subscriber), struct hub, router);
}

static inline struct bytes session_id(const struct session *session)
{
    return bytes_of(session->id, session->hh.keylen);
}

static inline struct rights session_rights(const struct session *session)
{
    return (struct rights){session->identity.role, session_id(session),
                           bytes_str(session->identity.user)};
}

/* Topics under $weir/ pass between the broker and one client, and need no right to read. */
static inline bool session_is_private_topic(struct bytes topic)
{
    return bytes_start_with(topic, BYTES("$weir/"));
}

static inline bool session_may_publish(const struct rights *rights, struct bytes topic)
{
    if (rights->role == &role_with_all_rights && !topic_is_reserved(topic))
        return true;
    return rights_may_publish(rights, topic) && !session_is_private_topic(topic);
}

#define session_log(session, level, event, ...) \
    log_write(session_hub(session)->loop->log, level, event, session_id(session), __VA_ARGS__)
