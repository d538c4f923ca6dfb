#include "broker/access/token.h"

#include "base/utf8.h"
#include "broker/access/answer.h"

#include <ctype.h>
#include <json-c/json.h>
#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>

/* The shortest header and signature come to more than this. */
enum { MIN_TOKEN_SIZE = 64 };
/* An issuer whose clock runs a little ahead makes tokens that start in our future. */
static const double CLOCK_SKEW_SECONDS = 5;
static const double CENTURY_SECONDS = 100 * 365.0 * 86400;

bool token_is_likely(struct bytes password)
{
    size_t dots = 0;
    for (size_t i = 0; i < password.len; i++) {
        uint8_t c = password.data[i];
        if (!isalnum(c) && c != '-' && c != '_' && c != '.')
            return false;
        dots += c == '.';
    }
    return dots == 2 && password.len >= MIN_TOKEN_SIZE && password.data[0] == 'e'; /* "{" */
}

/* libjwt uses whichever algorithm a token names, so the header is read first, with no key. */
static bool has_acceptable_header(const char *token, jwt_alg_t algorithm)
{
    jwt_t *jwt;
    if (jwt_decode(&jwt, token, NULL, 0))
        return false;
    const char *named = jwt_get_header(jwt, "alg");
    char *extensions = jwt_get_headers_json(jwt, "crit"); /* none is understood (RFC 7515) */
    bool is_acceptable = named && !strcmp(named, jwt_alg_str(algorithm)) && !extensions;
    free(extensions);
    jwt_free(jwt);
    return is_acceptable;
}

char *token_verify(const struct token_key *key, const char *token)
{
    jwt_t *jwt;
    if (!has_acceptable_header(token, key->algorithm) ||
        jwt_decode(&jwt, token, key->material.data, (int)key->material.len))
        return NULL;
    char *claims = jwt_get_alg(jwt) == key->algorithm ? jwt_get_grants_json(jwt, NULL) : NULL;
    jwt_free(jwt);
    return claims;
}

static struct json_object *claim(const struct json_object *claims, const char *name)
{
    return json_object_object_get(claims, name);
}

/* No bytes unless it is a string. */
static struct bytes text_of(struct json_object *value)
{
    if (!json_object_is_type(value, json_type_string))
        return BYTES("");
    return bytes_of(json_object_get_string(value), (size_t)json_object_get_string_len(value));
}

static struct json_object *read_header(const char *token)
{
    enum { MOST_READ = 1024 };
    uint8_t base64[MOST_READ], json[MOST_READ] = {0};
    size_t len = 0;
    for (; len < MOST_READ && token[len] && token[len] != '.'; len++)
        base64[len] = token[len] == '-' ? '+' : token[len] == '_' ? '/' : (uint8_t)token[len];
    while (len % 4)
        base64[len++] = '=';
    return EVP_DecodeBlock(json, base64, (int)len) > 0 ? json_tokener_parse((char *)json) : NULL;
}

const char *token_explain(const char *token)
{
    struct json_object *header = read_header(token);
    struct bytes type = text_of(claim(header, "typ"));
    bool is_other_type = type.len && strcasecmp((const char *)type.data, "JWT");
    json_object_put(header);
    return is_other_type ? "the token's `typ` header is not JWT; have the issuer send that, or none"
                         : "the token is malformed, or not signed with the key and algorithm";
}

/* Seconds since 1970. Anything but a number gives NaN, which passes no comparison. */
static double time_claim(const struct json_object *claims, const char *name, double if_absent)
{
    struct json_object *value;
    if (!json_object_object_get_ex(claims, name, &value))
        return if_absent;
    bool is_number =
        json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double);
    return is_number ? json_object_get_double(value) : NAN;
}

static bool names_audience(struct json_object *audiences, struct bytes ours)
{
    if (!json_object_is_type(audiences, json_type_array))
        return bytes_equal(text_of(audiences), ours);
    for (size_t i = 0; i < json_object_array_length(audiences); i++)
        if (bytes_equal(text_of(json_object_array_get_idx(audiences, i)), ours))
            return true;
    return false;
}

static const char *check_parties(const struct tokens_config *config, struct json_object *claims)
{
    if (config->issuer && !bytes_equal(text_of(claim(claims, "iss")), bytes_str(config->issuer)))
        return "the token is from another issuer";
    if (config->audience && !names_audience(claim(claims, "aud"), bytes_str(config->audience)))
        return "the token is for another audience";
    return NULL;
}

/* The key's fingerprint, and the claims that a new config may ask about. */
static char *make_evidence(const struct token_key *key, struct json_object *claims)
{
    const char *issuer = json_object_to_json_string(claim(claims, "iss"));
    const char *audience = json_object_to_json_string(claim(claims, "aud"));
    char *evidence;
    if (!issuer || !audience ||
        asprintf(&evidence, "%.*s{\"iss\":%s,\"aud\":%s}", TOKEN_FINGERPRINT_SIZE, key->fingerprint,
                 issuer, audience) < 0)
        return NULL;
    return evidence;
}

static struct access_answer judge(const struct config *config, const struct token_key *key,
                                  struct json_object *claims, mono_ns now, double wall_seconds)
{
    double seconds_left = time_claim(claims, "exp", INFINITY) - wall_seconds;
    if (!(seconds_left > 0))
        return answer_wrong("the token has expired");
    if (!(time_claim(claims, "nbf", 0) <= wall_seconds + CLOCK_SKEW_SECONDS))
        return answer_wrong("the token is not valid yet");
    const char *fault = check_parties(config->tokens, claims);
    if (fault)
        return answer_wrong(fault);
    struct bytes user = text_of(claim(claims, "sub"));
    if (!user.len || !utf8_is_text(user))
        return answer_wrong("the token names no user in `sub`");
    const struct role *role = config_find_role(config, text_of(claim(claims, "role")));
    if (!role)
        return answer_wrong("the token names no known role in `role`");

    mono_ns expires_at =
        seconds_left > CENTURY_SECONDS ? NEVER : now + (uint64_t)(seconds_left * (double)SECOND);
    return answer_granted((struct identity){.user = bytes_dup(user),
                                            .role = role,
                                            .expires_at = expires_at,
                                            .evidence = make_evidence(key, claims),
                                            .proof = PROOF_TOKEN});
}

struct access_answer token_judge(const struct config *config, const struct token_key *key,
                                 const char *claims, mono_ns now, uint64_t wall_now)
{
    struct json_object *parsed = json_tokener_parse(claims);
    struct access_answer answer =
        json_object_is_type(parsed, json_type_object)
            ? judge(config, key, parsed, now, (double)wall_now / (double)SECOND)
            : answer_wrong("the token's claims are not a JSON object");
    json_object_put(parsed);
    return answer;
}

bool token_still_holds(const struct tokens_config *config, const struct token_key *key,
                       const char *evidence)
{
    if (strncmp(evidence, key->fingerprint, TOKEN_FINGERPRINT_SIZE))
        return false;
    struct json_object *claims = json_tokener_parse(evidence + TOKEN_FINGERPRINT_SIZE);
    bool holds = !check_parties(config, claims);
    json_object_put(claims);
    return holds;
}
