#include "net/tls_trust.h"

#include "base/core.h"

#include <openssl/err.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static X509_STORE *authorities;
static X509_LOOKUP *unread_file;

static void create_store(void)
{
    authorities = must(X509_STORE_new());
    /* An operator may trust an intermediate without its root. */
    X509_STORE_set_flags(authorities, X509_V_FLAG_PARTIAL_CHAIN);
    unread_file = must(X509_STORE_add_lookup(authorities, X509_LOOKUP_file()));
    X509_LOOKUP *folder = must(X509_STORE_add_lookup(authorities, X509_LOOKUP_hash_dir()));
    X509_LOOKUP_add_dir(folder, NULL, X509_FILETYPE_DEFAULT);
}

/* X509_STORE_set_default_paths() would hide a failure, such as for want of a descriptor. */
static void read_file(void)
{
    if (X509_LOOKUP_load_file(unread_file, NULL, X509_FILETYPE_DEFAULT) == 1)
        unread_file = NULL;
    ERR_clear_error();
}

X509_STORE *tls_trust_store(void)
{
    pthread_mutex_lock(&lock);
    if (!authorities)
        create_store();
    if (unread_file)
        read_file();
    pthread_mutex_unlock(&lock);
    return authorities;
}

void tls_trust_unload(void)
{
    X509_STORE_free(authorities);
    authorities = NULL;
}
