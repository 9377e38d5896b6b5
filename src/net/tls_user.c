/* Reading a user's name from a certificate. A name keeps its length, so that one with a zero byte
 * in it cannot pass for the part before. */
#include "net/tls_user.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "config/config.h"

typedef enum { FIELD_COMMON_NAME, FIELD_NONE, FIELD_URI } NameField;

static int name_field;

static bool read_text(const ASN1_STRING *text, Buf *name) {
    unsigned char *bytes;
    int len = ASN1_STRING_to_UTF8(&bytes, text);
    if (len < 0) return false;
    name->len = 0;
    buf_append(name, (Str){(char *)bytes, (size_t)len});
    OPENSSL_free(bytes);
    return true;
}

static bool read_common_name(const X509 *certificate, Buf *name) {
    const X509_NAME *subject = X509_get_subject_name(certificate);
    int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    return index >= 0 &&
           read_text(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)), name);
}

static bool read_uri(const X509 *certificate, bool (*is_known)(Str name), Buf *name) {
    GENERAL_NAMES *entries = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    bool found = false;
    for (int i = 0; i < sk_GENERAL_NAME_num(entries); i++) {
        const GENERAL_NAME *entry = sk_GENERAL_NAME_value(entries, i);
        if (entry->type != GEN_URI || !read_text(entry->d.uniformResourceIdentifier, name))
            continue;
        found = true;
        if (is_known(buf_str(name))) break;
    }
    GENERAL_NAMES_free(entries);
    return found;
}

/* A certificate that fails its check ends the handshake, so any that is here has passed. */
bool tls_user_name(const TlsStream *stream, bool (*is_known)(Str name), Buf *name) {
    const X509 *certificate = SSL_get0_peer_certificate(tls_stream_ssl(stream));
    if (name_field == FIELD_NONE || !certificate) return false;
    bool found = name_field == FIELD_URI ? read_uri(certificate, is_known, name)
                                         : read_common_name(certificate, name);
    ERR_clear_error();
    return found;
}

static const Setting settings[] = {
    {"tls-auth-clients-user", .type = SETTING_ENUM, .value = &name_field, .initial = "off",
     .choices = (const char *const[]){"CN", "off", "URI", NULL},
     .summary = "Logs a client in as the user that its certificate names: in the subject's common "
                "name, or in a URI among its alternative names."},
};

void tls_user_register(void) { config_register(settings, COUNT_OF(settings)); }
