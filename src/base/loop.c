#include "base/loop.h"

#include "base/memory.h"
#include "base/thread.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct Loop {
    struct event_base *base;
    pthread_t thread;
    int doorbell;
    struct event *doorbell_event;
    pthread_mutex_t lock;
    List posted;        /* Of Op. */
    atomic_int ringers; /* Threads that have posted, and have yet to ring the doorbell. */
    Timer quiet;
    bool has_worked; /* Since `quiet` was started. */
};

static _Thread_local Loop *current_loop;

void op_complete(Op *op)
{
    Loop *loop = op->home;
    if (!loop) {
        op->resume(op);
        return;
    }
    pthread_mutex_lock(&loop->lock);
    list_push(&loop->posted, &op->link);
    bool first = loop->posted.count == 1;
    bool rings = first && loop != current_loop;
    if (rings)
        loop->ringers++;
    pthread_mutex_unlock(&loop->lock);
    if (rings) {
        eventfd_write(loop->doorbell, 1);
        loop->ringers--;
    } else if (first) {
        event_active(loop->doorbell_event, EV_TIMEOUT, 0); /* Spares three system calls. */
    }
}

static void wake_waiter(Op *op)
{
    sem_post(&CONTAINER_OF(op, Waiter, op)->finished);
}

Op *waiter_op(Waiter *waiter)
{
    sem_init(&waiter->finished, 0, 0);
    waiter->op = (Op){.resume = wake_waiter};
    return &waiter->op;
}

void waiter_wait(Waiter *waiter)
{
    while (sem_wait(&waiter->finished) != 0)
        assert(errno == EINTR);
    sem_destroy(&waiter->finished);
}

static void watch_for_quiet(Timer *timer)
{
    Loop *loop = CONTAINER_OF(timer, Loop, quiet);
    if (loop->has_worked)
        timer_start(timer, MEMORY_QUIET_TIME);
    else
        memory_give_back();
    loop->has_worked = false;
}

static void run_posted(evutil_socket_t doorbell, short what, void *arg)
{
    Loop *loop = arg;
    eventfd_t rings;
    if (what & EV_READ)
        eventfd_read(doorbell, &rings);

    pthread_mutex_lock(&loop->lock);
    List posted = list_take(&loop->posted);
    pthread_mutex_unlock(&loop->lock);
    for (Op *op; (op = LIST_POP(&posted, Op, link));)
        op->resume(op);

    if (!loop->has_worked && !timer_is_running(&loop->quiet))
        timer_start(&loop->quiet, MEMORY_QUIET_TIME);
    loop->has_worked = true;
}

static void *run_loop(void *arg)
{
    current_loop = arg;
    event_base_dispatch(current_loop->base);
    return NULL;
}

Loop *loop_start(const char *name)
{
    Loop *loop = NEW(Loop);
    pthread_mutex_init(&loop->lock, NULL);
    loop->doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (loop->doorbell < 0)
        panic("cannot create an eventfd");
    loop->base = must(event_base_new());
    loop->doorbell_event =
        must(event_new(loop->base, loop->doorbell, EV_READ | EV_PERSIST, run_posted, loop));
    event_add(loop->doorbell_event, NULL);
    timer_init(&loop->quiet, loop, watch_for_quiet);
    loop->thread = thread_start(name, run_loop, loop);
    return loop;
}

static void exit_after_this_turn(void *arg)
{
    event_base_loopexit(loop_base(arg), NULL);
}

void loop_stop(Loop *loop)
{
    loop_call(loop, exit_after_this_turn, loop);
    pthread_join(loop->thread, NULL);
    while (loop->ringers > 0) /* An Op can have run before the ring that announces it. */
        sched_yield();
    timer_stop(&loop->quiet);
    event_free(loop->doorbell_event);
    event_base_free(loop->base);
    close(loop->doorbell);
    pthread_mutex_destroy(&loop->lock);
    free(loop);
}

typedef struct {
    Op op;
    void (*function)(void *arg);
    void *arg;
    Op *done;
} Call;

static void run_call(Op *op)
{
    Call *call = CONTAINER_OF(op, Call, op);
    call->function(call->arg);
    op_complete(call->done);
}

void loop_call(Loop *loop, void (*function)(void *arg), void *arg)
{
    assert(loop && loop != current_loop);
    Waiter waiter;
    Call call = {{.home = loop, .resume = run_call}, function, arg, waiter_op(&waiter)};
    op_complete(&call.op);
    waiter_wait(&waiter);
}

struct event_base *loop_base(Loop *loop)
{
    return loop->base;
}

static void fire_timer(evutil_socket_t fd, short what, void *arg)
{
    (void)fd;
    (void)what;
    Timer *timer = arg;
    timer->fire(timer);
}

void timer_init(Timer *timer, Loop *loop, void (*fire)(Timer *timer))
{
    timer->fire = fire;
    evtimer_assign(&timer->event, loop->base, fire_timer, timer);
}

void timer_start(Timer *timer, Micros delay)
{
    delay = MAX(delay, 0);
    evtimer_add(&timer->event, &((struct timeval){delay / SECONDS(1), delay % SECONDS(1)}));
}

void timer_stop(Timer *timer)
{
    evtimer_del(&timer->event);
}

bool timer_is_running(const Timer *timer)
{
    return evtimer_pending(&timer->event, NULL);
}
