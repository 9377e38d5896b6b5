/* A regular file cannot be watched by the loop, but is always ready and so never needs to be. */
#include "tools/cli/stdin.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "tools/tool.h"

bool stdin_is_ready(void) {
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0;
}

typedef struct {
    bool is_ready;
    bool (*has_other_news)(void *context);
    void *context;
} Wait;

static void note_ready(UNUSED Loop *loop, UNUSED int fd, void *context) {
    ((Wait *)context)->is_ready = true;
}

static bool is_over(void *context) {
    Wait *wait = context;
    return wait->is_ready || wait->has_other_news(wait->context);
}

bool stdin_wait(bool (*has_other_news)(void *context), void *context) {
    Wait wait = {false, has_other_news, context};
    if (!stdin_is_ready() &&
        loop_watch(tool_loop(), STDIN_FILENO, LOOP_READABLE, note_ready, &wait)) {
        tool_wait(is_over, &wait, TOOL_FOREVER);
        loop_unwatch(tool_loop(), STDIN_FILENO, LOOP_READABLE);
    }
    return !tool_is_interrupted();
}

StdinResult stdin_read(Buf *out, size_t most_bytes) {
    ssize_t len = read(STDIN_FILENO, buf_reserve(out, most_bytes), most_bytes);
    if (len < 0 && errno != EINTR && errno != EAGAIN) {
        tool_complain("cannot read stdin: %s", strerror(errno));
        return STDIN_FAILED;
    }
    out->len += (size_t)MAX(len, 0);
    return len == 0 ? STDIN_ENDED : STDIN_MORE;
}

static bool skip(Str *text, Str mark) {
    if (!str_equal(str_head(*text, mark.len), mark)) return false;
    *text = str_skip(*text, mark.len);
    return true;
}

bool stdin_skip_mark(Str *text, const char *source) {
    if (skip(text, STR("\xff\xfe")) || skip(text, STR("\xfe\xff")))
        return tool_complain("%s is UTF-16. Save it as UTF-8", source);
    skip(text, STR("\xef\xbb\xbf"));
    return true;
}
