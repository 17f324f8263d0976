/* What the C tests share. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tensorkem.h>

#define REQUIRE(condition)                                                                               \
    do {                                                                                                 \
        if (!(condition)) {                                                                              \
            fprintf(stderr, "%s:%d: %s [%s]\n", __FILE__, __LINE__, #condition, tensorkem_last_error()); \
            abort();                                                                                     \
        }                                                                                                \
    } while (0)

#define SUCCEEDS(call) REQUIRE((call) == TENSORKEM_OK)

/* The call must give `result`, and a message that has `part` in it. */
#define FAILS(call, result, part) REQUIRE((call) == (result) && strstr(tensorkem_last_error(), part))

static inline tensorkem_bytes in(tensorkem_buffer buffer) { return (tensorkem_bytes){buffer.data, buffer.len}; }

/* Record `index` of a buffer that has `count`. */
static inline tensorkem_buffer record(tensorkem_buffer buffer, size_t count, size_t index) {
    return (tensorkem_buffer){buffer.data + index * (buffer.len / count), buffer.len / count};
}

static inline int equal(tensorkem_buffer a, tensorkem_buffer b) {
    return a.len == b.len && !memcmp(a.data, b.data, a.len);
}

static inline int is_zero(tensorkem_buffer buffer) {
    return !buffer.data[0] && !memcmp(buffer.data, buffer.data + 1, buffer.len - 1);
}
