#include "broker/session/seats.h"

struct seat {
    UT_hash_handle hh;
    size_t count;
    char user[];
};

static struct seat *find(const struct hub *hub, const char *user)
{
    struct seat *seat;
    HASH_FIND_STR(hub->seats, user ? user : "", seat);
    return seat;
}

size_t seats_count(const struct hub *hub, const char *user)
{
    const struct seat *seat = find(hub, user);
    return seat ? seat->count : 0;
}

bool seats_take(struct hub *hub, const char *user)
{
    struct seat *seat = find(hub, user);
    if (!seat) {
        struct bytes name = bytes_str(user);
        if (!(seat = calloc(1, sizeof *seat + name.len)))
            return false;
        bytes_copy(seat->user, name);
        HASH_ADD_KEYPTR(hh, hub->seats, seat->user, name.len, seat);
        if (!HASH_ADDED(seat)) {
            free(seat);
            return false;
        }
    }
    seat->count++;
    return true;
}

void seats_leave(struct hub *hub, const char *user)
{
    struct seat *seat = find(hub, user);
    ASSERT(seat);
    if (--seat->count)
        return;
    HASH_DEL(hub->seats, seat);
    free(seat);
}
