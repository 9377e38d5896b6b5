/* The background thread and its queue. */
#include "base/worker.h"

#include <pthread.h>
#include <signal.h>

#include "base/chain.h"
#include "base/mem.h"

typedef struct {
    void (*run)(void *context);
    void *context;
    Link link;
} Job;

static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER, is_idle = PTHREAD_COND_INITIALIZER;
static Chain queue; /* a job stays at the front while it runs */

static void *work(UNUSED void *unused) {
    for (;;) {
        pthread_mutex_lock(&lock);
        while (!queue.first) pthread_cond_wait(&has_work, &lock);
        Job *job = CONTAINER_OF(queue.first, Job, link);
        pthread_mutex_unlock(&lock);

        job->run(job->context);

        pthread_mutex_lock(&lock);
        chain_remove(&queue, &job->link);
        mem_free(job);
        if (!queue.first) pthread_cond_broadcast(&is_idle);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

/* The thread inherits a mask that leaves signals to the main thread. The exceptions are its own
 * faults, which if blocked would end the process with no crash report. */
static void start_thread(void) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++) sigdelset(&blocked, faults[i]);

    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(&thread, NULL, work, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error) panic("Cannot start the background thread: %s", strerror(error));
    pthread_detach(thread);
}

void worker_submit(void (*job)(void *context), void *context) {
    pthread_once(&started, start_thread);
    Job *queued = mem_alloc(sizeof *queued);
    *queued = (Job){.run = job, .context = context};
    pthread_mutex_lock(&lock);
    chain_append(&queue, &queued->link);
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&has_work);
}

void worker_drain(void) {
    pthread_mutex_lock(&lock);
    while (queue.first) pthread_cond_wait(&is_idle, &lock);
    pthread_mutex_unlock(&lock);
}
