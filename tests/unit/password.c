#include "password/password.h"

#include "tests/support/credentials.h"

#include <criterion/criterion.h>

Test(password, a_hash_fits_its_password_alone)
{
    const char *hash = hash_at_cost("open sesame", 10);
    cr_assert(password_verify(BYTES("open sesame"), hash));
    cr_assert(!password_verify(BYTES("open sesam"), hash));
    cr_assert(!password_verify((struct bytes){0}, hash));
    cr_assert_str_neq(hash, hash_at_cost("open sesame", 10), "each has its own salt");
}

Test(password, a_new_hash_is_slow_and_says_so)
{
    struct buf hash = {0};
    cr_assert(password_hash(BYTES("x"), &hash));
    expect_contains((const char *)scratch_take(&hash).data, "$pbkdf2-sha512$i=210000$");
}

Test(password, a_hash_made_by_another_program_verifies)
{
    cr_assert(password_verify(BYTES("tea"), "$pbkdf2-sha512$i=1000$ZWlnaHRlZW4gYnl0ZXMgLi4u$"
                                            "5c6lLKp6lAPz1zWDERRiVVnV7hf8LaYGLEuaIMmFdu+2"));
}

Test(password, malformed_hashes_are_recognised)
{
    const char *good = quick_hash("x"), *fields = strchr(strchr(good, '='), '$');
    cr_assert(password_hash_is_valid(good));
    for (int len = 0; good[len]; len++)
        cr_assert(!password_hash_is_valid(textf("%.*s", len, good)), "cut at %d", len);
    cr_assert(!password_hash_is_valid(textf("%s\n", good)));
    for (const char *const *cost = WORDS("0", "-1", "+1", " 1", "", "10000001", "4294967297");
         *cost; cost++)
        cr_assert(!password_hash_is_valid(textf("$pbkdf2-sha512$i=%s%s", *cost, fields)), "%s",
                  *cost);
}
