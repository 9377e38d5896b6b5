/* Stands in for libFuzzer, so that any build can run a target on the files that it is given. */
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/mem.h"

int LLVMFuzzerInitialize(int *argc, char ***argv) __attribute__((weak));
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input gets a block of its very size, so that a sanitizer sees a read past its end. */
static void run(const char *path) {
    Buf bytes = {0};
    if (!file_read(path, SIZE_MAX, &bytes)) panic("Cannot read %s", path);
    uint8_t *input = memcpy(mem_alloc(bytes.len), buf_str(&bytes).ptr, bytes.len);
    LLVMFuzzerTestOneInput(input, bytes.len);
    mem_free(input);
    buf_free(&bytes);
}

int main(int argc, char **argv) {
    if (LLVMFuzzerInitialize) LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        fprintf(stderr, "Running %s\n", argv[i]);
        run(argv[i]);
    }
    return argc > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
