/* The headers of requests and of answers. */
#include "server/http/protocol.h"

#include "base/mem.h"
#include "server/http/mhd.h"

/* The page may load only its own files, and cannot turn a string into markup. No other site may
 * frame an answer, or load it as a script or an image. */
static const char *const common_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
    {"Connection", "close"},
};

static bool queue_answer(struct MHD_Connection *connection, Exchange *exchange) {
    buf_reserve(&exchange->body, 1);
    struct MHD_Response *response = mhd.create_response_from_buffer_with_free_callback(
        exchange->body.len, exchange->body.ptr, mem_free);
    if (!response) {
        buf_free(&exchange->body);
        return false;
    }
    bool ok = mhd.add_response_header(response, "Content-Type", exchange->type);
    for (size_t i = 0; i < COUNT_OF(common_headers); i++)
        ok &= mhd.add_response_header(response, common_headers[i][0], common_headers[i][1]);
    if (exchange->status == HTTP_UNAUTHORIZED)
        ok &= mhd.add_response_header(response, "WWW-Authenticate",
                                      "Basic realm=\"Shrike\", charset=\"UTF-8\"");
    if (exchange->status == HTTP_METHOD_NOT_ALLOWED)
        ok &= mhd.add_response_header(response, "Allow", "GET, HEAD");
    ok = ok && mhd.queue_response(connection, exchange->status, response);
    mhd.destroy_response(response);
    return ok;
}

bool protocol_respond(struct MHD_Connection *connection, Exchange *exchange,
                      void (*answer)(Exchange *exchange)) {
    char *password = NULL, *user = mhd.basic_auth_get_username_password(connection, &password);
    exchange->user = user;
    exchange->password = password;
    exchange->has_credentials =
        mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization") != NULL;
    exchange->host = mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    exchange->since = mhd.lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "since");
    exchange->status = HTTP_OK;
    exchange->type = "text/plain; charset=utf-8";
    answer(exchange);
    mhd.free(user);
    mhd.free(password);
    return queue_answer(connection, exchange);
}
