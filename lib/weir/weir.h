/*
 * libweir: the C client for Weir's tables. Link with -lweir, or with libweir.a and -lcurl.
 *
 * Errors.   A call that can fail returns an `enum weir_status`. With anything but WEIR_OK it also
 *           fills in the `struct weir_error` that it was given, which may be NULL.
 * Memory.   What you pass in is copied or used at once, unless the call says otherwise. What you
 *           get back is borrowed from the handle that gave it, until the next read from that
 *           handle. Every _free function accepts NULL.
 * Threads.  The library starts no thread and keeps no global state. Use a handle from one thread
 *           at a time, except in calls marked "Any thread". Scans, results and continuous queries
 *           have a connection each: any thread may open one at any time, and they run alongside
 *           each other and their client. Free them before the client.
 * Defaults. A zeroed options struct, or NULL, means the defaults, except for weir_changes_options.
 */
#ifndef WEIR_H
#define WEIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define WEIR_DEFAULT_URL "http://127.0.0.1:8083"
#define WEIR_UNLIMITED UINT64_MAX

/* The library's version, such as "1.2.3". */
const char *weir_version(void);

/* ---- Errors ---- */

enum weir_status {
    WEIR_OK,
    WEIR_END,         /* all has been delivered */
    WEIR_TIMEOUT,     /* nothing came within the time given to this call; call again */
    WEIR_CANCELLED,   /* by you */
    WEIR_REFUSED,     /* by the broker; `code` says why */
    WEIR_UNREACHABLE, /* no connection, or it was cut or fell silent */
    WEIR_TLS,         /* a certificate or key is unusable or not trusted */
    WEIR_BAD_ANSWER,  /* what answered does not speak as Weir does */
    WEIR_MISUSE,      /* a wrong argument, or a call that the handle's state forbids */
    WEIR_NO_MEMORY,
};

struct weir_error {
    enum weir_status status;
    int http_status;    /* 0 if there was no answer */
    bool is_transient;  /* the same call may work later */
    size_t line;        /* of a write, from 1, that caused it to be refused; else 0 */
    char code[64];      /* the broker's, such as "watermark_too_old"; else empty */
    char message[1024]; /* for people */
};

/* ---- Values ---- */

/*
 * A JSON value, as the very text that the broker sent, so that no digit is lost. It does not end
 * in NUL: print it with "%.*s". Something that is absent has length 0 and counts as null.
 */
struct weir_value {
    const char *json;
    size_t len;
};

enum weir_kind { WEIR_NULL, WEIR_BOOLEAN, WEIR_NUMBER, WEIR_STRING, WEIR_ARRAY, WEIR_OBJECT };

enum weir_kind weir_value_kind(struct weir_value value);

/* These return false, and leave *out alone, if the value is of another kind or does not fit. */
bool weir_value_bool(struct weir_value value, bool *out);
/* Exact: 1e3 and 1000.0 give 1000, and 0.5 is refused. */
bool weir_value_int64(struct weir_value value, int64_t *out);
/* The nearest double, whatever the locale. Read a DECIMAL with weir_value_text() instead. */
bool weir_value_double(struct weir_value value, double *out);
/*
 * A string's UTF-8 with its escapes undone, or the JSON of anything else. Like snprintf(), it
 * writes at most `size` bytes, the last a NUL, and returns the whole length. A size of
 * value.len + 1 is always enough.
 */
size_t weir_value_text(struct weir_value value, char *out, size_t size);

/* The member of an object; absent if there is none. */
struct weir_value weir_value_member(struct weir_value object, const char *name);
/*
 * Steps through an object or an array. Start with *position at 0. `name` may be NULL; it is a
 * string in an object and absent in an array. Returns false after the last.
 */
bool weir_value_next(struct weir_value container, size_t *position, struct weir_value *name,
                     struct weir_value *value);

/* ---- The client ---- */

struct weir_client;

struct weir_client_options {
    const char *url; /* http:// or https://, with a proxy's path if any; WEIR_DEFAULT_URL */
    const char *user, *password;
    const char *token;      /* a JWT, in place of a user and password */
    const char *ca;         /* PEM file of the authorities to trust, in place of the system's */
    const char *cert, *key; /* PEM files of a client certificate; the key may be in `cert` */
    /*
     * How long the broker may stay silent; 30 s. A long poll gets its wait on top, and a query
     * the time between two heartbeats.
     */
    int64_t timeout_ms;
};

/* Connects on first use, directly: proxy variables in the environment are ignored. */
enum weir_status weir_client_new(const struct weir_client_options *options,
                                 struct weir_client **client, struct weir_error *error);
void weir_client_free(struct weir_client *client);

/* Any call of the HTTP API. Its path is `path`, then `name` percent-encoded, then `after_name`. */
struct weir_request {
    const char *method; /* GET, or POST if there is a body */
    const char *path, *name, *after_name;
    const char *const *query; /* names and values in turn, up to a NULL name; skips a NULL value */
    const char *body;         /* JSON */
};

/* Here and below, `answer` may be NULL. */
enum weir_status weir_call(struct weir_client *client, const struct weir_request *request,
                           struct weir_value *answer, struct weir_error *error);

/* Is given bytes as they come. It returns false to cancel the call. */
typedef bool weir_sink(void *context, const void *data, size_t len);
/* Takes a copy of the broker's store. A whole one ends with the SHA-256 of all before it. */
enum weir_status weir_backup(struct weir_client *client, weir_sink *sink, void *context,
                             struct weir_error *error);

/* ---- Tables ---- */

struct weir_column {
    const char *name;
    const char *type; /* BOOLEAN, BIGINT, DOUBLE, DECIMAL, STRING, TIMESTAMP or JSON */
};

struct weir_definition {
    const char *topic; /* the prefix of its rows' topics; the table's name */
    const struct weir_column *columns;
    size_t column_count;
    unsigned partitions;                             /* 16 */
    const char *history_max_age, *history_max_bytes; /* "24h" and "1GiB" */
    const char *source; /* its owner: only writes that name this source are accepted */
};

/* Creates the table, or changes it. The answer is that of weir_table_get(). */
enum weir_status weir_table_define(struct weir_client *client, const char *table,
                                   const struct weir_definition *definition,
                                   struct weir_value *answer, struct weir_error *error);
/* The answer is the definition, with `rows`, `watermark`, `source_state` and `source_version`. */
enum weir_status weir_table_get(struct weir_client *client, const char *table,
                                struct weir_value *answer, struct weir_error *error);
/* The answer is an array of such objects. */
enum weir_status weir_table_list(struct weir_client *client, struct weir_value *answer,
                                 struct weir_error *error);
enum weir_status weir_table_drop(struct weir_client *client, const char *table,
                                 struct weir_error *error);

/* ---- Writes ---- */

/* Rows to be written all or not at all, one line each. */
struct weir_batch;

/* NULL if memory runs out. */
struct weir_batch *weir_batch_new(void);
void weir_batch_free(struct weir_batch *batch);
/* Empties the batch and keeps its memory. */
void weir_batch_clear(struct weir_batch *batch);
/* Keeps only the first `count` rows, such as those before one that was refused. */
void weir_batch_truncate(struct weir_batch *batch, size_t count);
size_t weir_batch_count(const struct weir_batch *batch);
size_t weir_batch_bytes(const struct weir_batch *batch);

/* These leave the batch as it was if they fail. `row` is the text of a JSON object. */
enum weir_status weir_batch_put(struct weir_batch *batch, const char *key, const char *row,
                                size_t row_len, struct weir_error *error);
enum weir_status weir_batch_remove(struct weir_batch *batch, const char *key,
                                   struct weir_error *error);

struct weir_write_options {
    const char *source; /* the table's owner, if it has one */
    const char *state;  /* the source's own JSON object, stored in one commit with the rows */
    /* With `state`: the table's, as last seen. If another writer has moved it, this is refused. */
    uint64_t source_version;
    bool skip_unchanged; /* a row that is stored already, byte for byte, causes no event */
};

struct weir_written {
    const char *watermark;    /* just after this write */
    uint64_t changed;         /* how many rows were created, updated or removed */
    uint64_t source_version;  /* for a source's next write */
    struct weir_value answer; /* all that the broker said */
};

/*
 * Returns WEIR_OK once the rows are on the broker's disk. After WEIR_UNREACHABLE either all or
 * none of them are; `source_version` tells which, if they came with a state. `written` may be NULL.
 */
enum weir_status weir_write(struct weir_client *client, const char *table,
                            const struct weir_batch *batch,
                            const struct weir_write_options *options, struct weir_written *written,
                            struct weir_error *error);
/*
 * The same in two halves, so that you can fill the next batch while the broker stores this one.
 * The batch is yours again when the first half returns. If that gave WEIR_OK, the client takes no
 * other call until the second.
 */
enum weir_status weir_write_start(struct weir_client *client, const char *table,
                                  const struct weir_batch *batch,
                                  const struct weir_write_options *options,
                                  struct weir_error *error);
enum weir_status weir_write_finish(struct weir_client *client, struct weir_written *written,
                                   struct weir_error *error);

/* ---- Scans ---- */

struct weir_scan;

struct weir_scan_options {
    const char *where;          /* a SQL predicate */
    const char *const *columns; /* up to a NULL; the whole row */
    const unsigned *partitions; /* all */
    size_t partition_count;
    uint64_t fetch_size;  /* rows in a page, roughly; 1000, or WEIR_UNLIMITED for a single page */
    const char *executor; /* "caller_runs" or "parallel" */
};

struct weir_entry {
    const char *key;
    struct weir_value row; /* an object */
};

/* Reads the first page. Each later one is asked for while you work through the one before. */
enum weir_status weir_scan_open(struct weir_client *client, const char *table,
                                const struct weir_scan_options *options, struct weir_scan **scan,
                                struct weir_error *error);
/* WEIR_END after the last row. After a transient error, another call carries on with no gap. */
enum weir_status weir_scan_next(struct weir_scan *scan, struct weir_entry *entry,
                                struct weir_error *error);
/* The scan plus the changes after this watermark equals the table. It lasts as the scan does. */
const char *weir_scan_watermark(const struct weir_scan *scan);
void weir_scan_free(struct weir_scan *scan);

/* ---- Streamed queries ---- */

/*
 * The rows of a query, taken either by weir_result_poll() or by weir_result_subscribe(): the first
 * to be used rules out the other. Only a little is read ahead of what you take, so rows that you
 * have not asked for hold the socket back.
 */
struct weir_result;

struct weir_query_options {
    const char *policy;    /* JSON, such as {"throttle": {"messages_per_second": 5}} */
    bool has_snapshot_end; /* deliver that marker, as a row */
};

enum weir_row_type {
    WEIR_ROW_VALUES,
    WEIR_ROW_REMOVED,      /* the row under `key` is gone, or matches no longer */
    WEIR_ROW_SNAPSHOT_END, /* a push query has sent the current rows, and changes follow */
};

struct weir_row {
    enum weir_row_type type;
    const char *key;                 /* NULL if it has none, as with COUNT(*) */
    const struct weir_value *values; /* one for each column; all absent unless WEIR_ROW_VALUES */
};

/* Returns once the broker has accepted the query and named its columns. */
enum weir_status weir_query(struct weir_client *client, const char *sql,
                            const struct weir_query_options *options, struct weir_result **result,
                            struct weir_error *error);
/* Closes the query. No other call on it may be running. */
void weir_result_free(struct weir_result *result);

/* Any thread. These last as the result does. The id is NULL for a pull query. */
const struct weir_column *weir_result_columns(const struct weir_result *result, size_t *count);
const char *weir_result_query_id(const struct weir_result *result);
/*
 * Any thread. How many changes a drop policy has cost a push query, as the broker has said among
 * the rows read so far. Once it is above 0, those rows no longer add up to the table.
 */
uint64_t weir_result_dropped(const struct weir_result *result);

/*
 * Waits for the next row, for at most `timeout_ms`; zero or less means no timeout. It gives
 * WEIR_OK and a row, WEIR_TIMEOUT, WEIR_END after the last row of a complete result, or the
 * failure. Once the result has failed, later polls are refused with WEIR_MISUSE.
 */
enum weir_status weir_result_poll(struct weir_result *result, int64_t timeout_ms,
                                  struct weir_row *row, struct weir_error *error);

/* Any but on_row may be NULL. They may make the calls marked "Any thread". */
struct weir_subscriber {
    void (*on_subscribe)(void *context, struct weir_result *result);
    void (*on_row)(void *context, struct weir_result *result, const struct weir_row *row);
    void (*on_complete)(void *context);
    void (*on_error)(void *context, const struct weir_error *error);
    void *context;
};

/*
 * Runs the subscriber on this thread: on_subscribe, on_row once for each row that was requested,
 * and then either on_complete (it returns WEIR_END) or on_error (it returns the failure). After a
 * cancel neither fires. A second subscriber, or one for a result that was polled or has failed, is
 * refused with WEIR_MISUSE and gets no callback.
 */
enum weir_status weir_result_subscribe(struct weir_result *result,
                                       const struct weir_subscriber *subscriber,
                                       struct weir_error *error);
/* Any thread. Lets the subscriber have `count` more rows, or with WEIR_UNLIMITED all of them. */
void weir_result_request(struct weir_result *result, uint64_t count);
/* Any thread, or a signal handler. Poll or subscribe closes the query and gives WEIR_CANCELLED. */
void weir_result_cancel(struct weir_result *result);

/* Any thread. The broker has sent everything; rows that remain are still delivered. */
bool weir_result_is_complete(struct weir_result *result);
/*
 * Any thread. The broker reported an error, or the stream was cut; rows that remain are not
 * delivered. If so, `error` says which.
 */
bool weir_result_is_failed(struct weir_result *result, struct weir_error *error);

/* ---- Continuous queries ---- */

/* A table's changes in order, each exactly once, across lost connections and broker restarts. */
struct weir_changes;

struct weir_changes_options {
    const char *watermark;      /* start just after it */
    const char *since;          /* or at this RFC 3339 time; with neither, now */
    const char *const *columns; /* up to a NULL; the whole row */
    unsigned event_types;       /* any of enum weir_event_type, or-ed together; all */
    const char *where;          /* a SQL predicate */
    uint64_t page_size;         /* the most events in a page; 1000 */
    int64_t poll_interval_ms;   /* waited after each response; 1 s */
    int64_t long_poll_ms; /* how long the broker may wait for events; 10 s; zero or less: off */
    bool has_empty_pages; /* deliver pages with no events too, for their watermark; off */
    /* Told of each transient failure, before the next attempt. */
    void (*on_retry)(void *context, const struct weir_error *error);
    void *context;
};

/* Start from these, as a zero interval or wait is not the default. */
struct weir_changes_options weir_changes_defaults(void);

enum weir_event_type { WEIR_CREATED = 1, WEIR_UPDATED = 2, WEIR_REMOVED = 4 };

/* "created", "updated" or "removed"; NULL for anything else. */
const char *weir_event_type_name(unsigned type);

struct weir_event {
    enum weir_event_type type;
    const char *key;
    struct weir_value entry, old_entry; /* objects, or null where there is none */
    const char *watermark;              /* resumes just after this event */
};

struct weir_page {
    const struct weir_event *events;
    size_t count;
    const char *watermark; /* resumes after this page, and after events that were filtered out */
};

/* Makes the first request, which fixes the start and does not wait for events or try again. */
enum weir_status weir_changes_open(struct weir_client *client, const char *table,
                                   const struct weir_changes_options *options,
                                   struct weir_changes **changes, struct weir_error *error);
/*
 * Waits for the next page, for at most `timeout_ms`; zero or less means no timeout. Transient
 * failures are retried for ever, with a growing pause. Any other is returned, and skips nothing.
 */
enum weir_status weir_changes_next(struct weir_changes *changes, int64_t timeout_ms,
                                   struct weir_page *page, struct weir_error *error);
/* Any thread, or a signal handler. From now on weir_changes_next() gives WEIR_CANCELLED. */
void weir_changes_cancel(struct weir_changes *changes);
void weir_changes_free(struct weir_changes *changes);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
