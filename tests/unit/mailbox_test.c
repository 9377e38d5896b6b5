/* The queue between threads. */
#include "event/mailbox.h"

#include <pthread.h>
#include <string.h>

#include "unit.h"

enum { WRITERS = 4, LETTERS = 50000 };

typedef struct {
    Letter letter;
    int writer, number;
} Numbered;

static Mailbox mailbox;
static Numbered letters[WRITERS][LETTERS];
static int received[WRITERS], total, rings;

static void *write_all(void *own) {
    for (int i = 0; i < LETTERS; i++) {
        Numbered *letter = (Numbered *)own + i;
        *letter = (Numbered){.writer = (int)((letter - letters[0]) / LETTERS), .number = i};
        mailbox_post(&mailbox, &letter->letter);
    }
    return NULL;
}

static void read_all(UNUSED Loop *loop, UNUSED int fd, UNUSED void *context) {
    rings++;
    for (Letter *letter = mailbox_take(&mailbox); letter; letter = letter->next, total++) {
        const Numbered *numbered = CONTAINER_OF(letter, Numbered, letter);
        assert_int_equal(numbered->number, received[numbered->writer]++);
    }
}

static int open_mailbox(void **loop) {
    memset(received, 0, sizeof received);
    total = rings = 0;
    *loop = loop_create(1);
    return !mailbox_open(&mailbox, *loop, read_all, NULL);
}

static int close_mailbox(void **loop) {
    mailbox_close(&mailbox, *loop);
    loop_destroy(*loop);
    return 0;
}

/* The loop has no timer, so a ring that was lost would leave it asleep. */
static void each_writers_letters_all_arrive_in_order(void **loop) {
    pthread_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++) pthread_create(&writers[i], NULL, write_all, letters[i]);
    while (total < WRITERS * LETTERS) loop_run_once(*loop, LOOP_EVERYTHING);
    for (int i = 0; i < WRITERS; i++) pthread_join(writers[i], NULL);
    assert_null(mailbox_take(&mailbox));
}

static void letters_that_wait_together_ring_once(void **loop) {
    write_all(letters[0]);
    for (int i = 0; i < 3; i++) loop_run_once(*loop, LOOP_FILES);
    assert_int_equal(total, LETTERS);
    assert_int_equal(rings, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_writers_letters_all_arrive_in_order, open_mailbox,
                                        close_mailbox),
        cmocka_unit_test_setup_teardown(letters_that_wait_together_ring_once, open_mailbox,
                                        close_mailbox),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
