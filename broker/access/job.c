/* A check that runs off the loop. It owns all that it reads, as a reload may come meanwhile. */
#include "base/hash.h"
#include "broker/access/answer.h"
#include "broker/access/state.h"
#include "password/password.h"

#include <openssl/crypto.h>
#include <stdlib.h>

struct access_job {
    struct task task;
    struct list link; /* on access.jobs */
    struct access *access;
    access_done *done; /* NULL once cancelled */
    void *context;
    uint32_t party; /* parties take turns, so that one with many guesses delays only itself */
    bool is_token, is_local;

    struct bytes user, secret; /* in `text`, each followed by a NUL */
    struct memo_digest digest;
    char *hash;           /* what a password is checked against */
    struct token_key key; /* what a token is checked against */

    bool password_matches;
    char *claims;
    uint8_t text[];
};

static const char WRONG_PASSWORD[] = "wrong user name or password";

static struct lane *lane_of(const struct access_job *job)
{
    return job->is_token ? &job->access->tokens : &job->access->passwords;
}

static void forget_attempt(struct access_job *job)
{
    free(job->hash);
    free(job->claims);
    job->hash = job->claims = NULL;
    token_key_fini(&job->key);
}

static void job_free(struct access_job *job)
{
    list_remove(&job->link);
    lane_of(job)->job_count--;
    forget_attempt(job);
    OPENSSL_cleanse(job->text, job->user.len + 1 + job->secret.len);
    free(job);
}

void job_free_all(struct access *access)
{
    LIST_EACH (job, &access->jobs, struct access_job, link)
        job_free(job);
}

static void work(struct task *task)
{
    struct access_job *job = CONTAINER_OF(task, struct access_job, task);
    if (job->is_token)
        job->claims = token_verify(&job->key, (const char *)job->secret.data);
    else
        job->password_matches = password_verify(job->secret, job->hash);
}

/* A name with no hash borrows another's, so that its check takes as long as anyone's. */
static const char *hash_to_try(const struct access *access, struct bytes name)
{
    const struct access_keys *keys = access->keys;
    const struct user *user = config_find_user(access->config, name);
    if (user && user->password_hash)
        return user->password_hash;
    return keys->hash_count ? keys->hashes[hash_bytes(name.data, name.len) % keys->hash_count]
                            : NULL;
}

/* Starts the job, or starts it again, under the config in force. */
static struct access_answer attempt(struct access_job *job)
{
    struct access *access = job->access;
    forget_attempt(job);
    bool is_ready;
    if (job->is_token) {
        if (!access->config->tokens)
            return answer_wrong("tokens are not accepted");
        is_ready = token_key_copy(&job->key, &access->keys->token);
    } else {
        const char *hash = hash_to_try(access, job->user);
        if (!hash)
            return answer_wrong(WRONG_PASSWORD);
        is_ready = (job->hash = strdup(hash)) != NULL;
    }
    if (!is_ready || !workers_submit(&lane_of(job)->workers, &job->task))
        return answer_no_memory();
    return (struct access_answer){.verdict = ACCESS_PENDING, .job = job};
}

static struct memo *memo_of(const struct access *access, const struct user *user)
{
    return &access->keys->memos[user - access->config->users];
}

static struct access_answer grant_password(const struct user *user)
{
    return answer_granted((struct identity){.user = strdup(user->name),
                                            .role = user->role,
                                            .expires_at = NEVER,
                                            .evidence = strdup(user->password_hash),
                                            .proof = PROOF_PASSWORD});
}

static struct access_answer judge_password(struct access_job *job)
{
    const struct user *user = config_find_user(job->access->config, job->user);
    if (!user || !user->password_hash)
        return answer_wrong(WRONG_PASSWORD);
    if (strcmp(user->password_hash, job->hash))
        return attempt(job);
    if (!job->password_matches)
        return answer_wrong(WRONG_PASSWORD);
    struct memo *memo = memo_of(job->access, user);
    memo->digest = job->digest;
    memo->is_set = true;
    return grant_password(user);
}

static struct access_answer judge_token(struct access_job *job)
{
    struct access *access = job->access;
    const struct token_key *key = &access->keys->token;
    if (memcmp(key->fingerprint, job->key.fingerprint, sizeof key->fingerprint))
        return attempt(job);
    if (!job->claims)
        return answer_wrong(token_explain((const char *)job->secret.data));
    return token_judge(access->config, key, job->claims, loop_tick(access->loop), clock_wall());
}

static void conclude(struct access_job *job, struct access_answer answer)
{
    if (answer.verdict == ACCESS_PENDING)
        return;
    access_done *done = job->done;
    void *context = job->context;
    answer.identity.is_local = job->is_local;
    job_free(job);
    done(context, answer);
}

/* A fleet that shares one password waits for one hash. Moves the jobs so settled to `settled`. */
static void share_success(const struct access_job *leader, struct list *settled)
{
    LIST_EACH (job, &leader->access->jobs, struct access_job, link) {
        if (job->is_token || !memo_digests_equal(&job->digest, &leader->digest) ||
            strcmp(job->hash, leader->hash) ||
            !workers_withdraw(&lane_of(job)->workers, &job->task))
            continue;
        job->password_matches = true;
        job->task.is_started = true; /* so that access_cancel() leaves it to us */
        list_append(settled, &job->task.link);
    }
}

static void finish(struct task *task)
{
    struct list settled;
    list_init(&settled);
    list_append(&settled, &task->link);
    const struct access_job *leader = CONTAINER_OF(task, struct access_job, task);
    lane_of(leader)->turn = max_u64(lane_of(leader)->turn, task->turn);
    if (leader->password_matches)
        share_success(leader, &settled);
    for (struct list *link; (link = list_shift(&settled));) {
        struct access_job *job = CONTAINER_OF(link, struct access_job, task.link);
        if (job->done)
            conclude(job, job->is_token ? judge_token(job) : judge_password(job));
        else
            job_free(job);
    }
}

void access_cancel(struct access_job *job)
{
    if (workers_withdraw(&lane_of(job)->workers, &job->task))
        job_free(job);
    else
        job->done = NULL;
}

static struct access_answer answer_busy(void)
{
    return (struct access_answer){.verdict = ACCESS_BUSY,
                                  .why = "max_password_checks are already waiting"};
}

/* Behind a local proxy everyone has the same address, so there the user's name has to do. */
static uint32_t party_of(const struct credentials *given)
{
    return given->source || !given->user.len ? given->source
                                             : hash_bytes(given->user.data, given->user.len);
}

static uint64_t next_turn(const struct access_job *draft)
{
    uint64_t turn = lane_of(draft)->turn;
    const struct list *jobs = &draft->access->jobs;
    for (const struct list *link = jobs->prev; link != jobs; link = link->prev) {
        const struct access_job *job = CONTAINER_OF(link, struct access_job, link);
        if (job->party == draft->party && job->is_token == draft->is_token)
            return max_u64(turn, job->task.turn) + 1;
    }
    return turn + 1;
}

/* In a full lane, a job takes the place of one that would have gone after it. */
static bool make_room(struct access *access, struct lane *lane, uint64_t turn)
{
    if (lane->job_count < access->config->limits.max_password_checks)
        return true;
    struct task *last = workers_withdraw_after(&lane->workers, turn);
    if (last)
        conclude(CONTAINER_OF(last, struct access_job, task), answer_busy());
    return last != NULL;
}

/* `draft` borrows its user and secret. */
static struct access_answer start(struct access *access, struct access_job draft)
{
    draft.access = access;
    draft.task = (struct task){.work = work, .finish = finish, .turn = next_turn(&draft)};
    if (!make_room(access, lane_of(&draft), draft.task.turn))
        return answer_busy();
    struct access_job *job = calloc(1, sizeof *job + draft.user.len + draft.secret.len + 2);
    if (!job)
        return answer_no_memory();
    *job = draft;
    uint8_t *secret = bytes_copy(job->text, draft.user) + 1;
    bytes_copy(secret, draft.secret);
    job->user.data = job->text;
    job->secret.data = secret;
    list_append(&access->jobs, &job->link);
    lane_of(job)->job_count++;

    struct access_answer answer = attempt(job);
    if (answer.verdict != ACCESS_PENDING)
        job_free(job);
    return answer;
}

struct access_answer job_check_password(struct access *access, const struct credentials *given,
                                        access_done *done, void *context)
{
    struct access_job draft = {.done = done,
                               .context = context,
                               .party = party_of(given),
                               .is_local = credentials_are_local(given),
                               .user = given->user,
                               .secret = given->password};
    if (!memo_digest(&access->memo_key, given->user, given->password, &draft.digest))
        return answer_no_memory();
    const struct user *user = config_find_user(access->config, given->user);
    if (user && memo_recalls(memo_of(access, user), &draft.digest, access->loop->now))
        return grant_password(user);
    return start(access, draft);
}

struct access_answer job_check_token(struct access *access, const struct credentials *given,
                                     struct bytes token, access_done *done, void *context)
{
    if (token.len > TOKEN_MAX_SIZE)
        return answer_wrong("the token is larger than 16KiB");
    if (!token_is_likely(token))
        return answer_wrong("the token is malformed or not signed");
    return start(access, (struct access_job){.done = done,
                                             .context = context,
                                             .party = party_of(given),
                                             .is_token = true,
                                             .is_local = credentials_are_local(given),
                                             .secret = token});
}
