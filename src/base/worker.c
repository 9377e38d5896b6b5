/* The background threads and their queues. */
#include "base/worker.h"

#include <errno.h>
#include <signal.h>

#include "base/mem.h"

typedef struct {
    void (*run)(void *context);
    void *context;
    Link link;
} Job;

static bool drops_jobs;

void worker_drop_all_jobs(void) { drops_jobs = true; }

Worker *worker_for_chores(void) {
    static Worker chores = WORKER_INITIALIZER;
    return &chores;
}

static void *work(void *context) {
    Worker *worker = context;
    for (;;) {
        pthread_mutex_lock(&worker->lock);
        while (!worker->queue.first) pthread_cond_wait(&worker->has_work, &worker->lock);
        Job *job = CONTAINER_OF(worker->queue.first, Job, link);
        pthread_mutex_unlock(&worker->lock);

        job->run(job->context);

        pthread_mutex_lock(&worker->lock);
        chain_remove(&worker->queue, &job->link);
        mem_free(job);
        if (!worker->queue.first) pthread_cond_broadcast(&worker->is_idle);
        pthread_mutex_unlock(&worker->lock);
    }
    return NULL;
}

/* The thread inherits a mask that leaves signals to the main thread. The exceptions are its own
 * faults, which if blocked would end the process with no crash report. */
bool worker_start(Worker *worker) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++) sigdelset(&blocked, faults[i]);

    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(&thread, NULL, work, worker);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error) errno = error;
    else pthread_detach(thread);
    return worker->is_started = !error;
}

void worker_submit(Worker *worker, void (*job)(void *context), void *context) {
    if (drops_jobs) return;
    Job *queued = mem_alloc(sizeof *queued);
    *queued = (Job){.run = job, .context = context};
    pthread_mutex_lock(&worker->lock);
    if (!worker->is_started && !worker_start(worker))
        panic("Cannot start a background thread: %s", strerror(errno));
    chain_append(&worker->queue, &queued->link);
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_signal(&worker->has_work);
}

void worker_drain(Worker *worker) {
    if (drops_jobs) return;
    pthread_mutex_lock(&worker->lock);
    while (worker->queue.first) pthread_cond_wait(&worker->is_idle, &worker->lock);
    pthread_mutex_unlock(&worker->lock);
}
