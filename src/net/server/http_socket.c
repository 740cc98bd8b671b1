#include "net/server/http_socket.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* For a call that moved nothing. */
static ssize_t tls_outcome(SSL *tls, int result, int harmless)
{
    if (SSL_get_error(tls, result) == harmless)
        return 0;
    SSL_set_quiet_shutdown(tls, 1); /* Nothing may be sent after a failure. */
    return SOCKET_ENDED;
}

ssize_t http_socket_read(HttpSocket socket, char *buffer, size_t size)
{
    if (!socket.tls) {
        ssize_t length = recv(socket.fd, buffer, size, 0);
        return length > 0 ? length : length < 0 && errno == EAGAIN ? 0 : SOCKET_ENDED;
    }
    assert(size >= TLS_RECORD_BYTES);
    ERR_clear_error();
    int length = SSL_read(socket.tls, buffer, (int)TLS_RECORD_BYTES);
    return length > 0 ? length : tls_outcome(socket.tls, length, SSL_ERROR_WANT_READ);
}

static void advance(struct iovec parts[2], size_t count)
{
    for (size_t i = 0; i < 2 && count > 0; i++) {
        size_t taken = MIN(count, parts[i].iov_len);
        parts[i] = (struct iovec){(char *)parts[i].iov_base + taken, parts[i].iov_len - taken};
        count -= taken;
    }
}

/* The parts are gathered, so that a small reply is one record and one system call. */
static ssize_t write_record(SSL *tls, const struct iovec parts[2])
{
    char record[TLS_RECORD_BYTES];
    size_t length = 0;
    for (size_t i = 0; i < 2; i++) {
        size_t taken = MIN(parts[i].iov_len, sizeof record - length);
        if (taken)
            memcpy(record + length, parts[i].iov_base, taken);
        length += taken;
    }
    ERR_clear_error();
    int sent = SSL_write(tls, record, (int)length);
    return sent > 0 ? sent : tls_outcome(tls, sent, SSL_ERROR_WANT_WRITE);
}

bool http_socket_write(HttpSocket socket, struct iovec parts[2])
{
    if (!socket.tls) {
        ssize_t sent =
            sendmsg(socket.fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
        advance(parts, MAX(sent, 0));
        return sent >= 0 || errno == EAGAIN;
    }
    ssize_t sent = write_record(socket.tls, parts);
    advance(parts, MAX(sent, 0));
    return sent != SOCKET_ENDED;
}

static void end_tls(SSL *tls)
{
    if (!tls)
        return;
    if (SSL_is_init_finished(tls))
        SSL_shutdown(tls);
    SSL_free(tls);
}

void http_socket_end_writing(HttpSocket *socket)
{
    end_tls(socket->tls);
    socket->tls = NULL;
    shutdown(socket->fd, SHUT_WR);
}

void http_socket_close(HttpSocket socket)
{
    end_tls(socket.tls);
    close(socket.fd);
}
