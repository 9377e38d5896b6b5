/* Stands in front of _exit in a coverage build. Counts are written by an exit handler, so a
 * daemon's parent and a script's debugging child would otherwise leave none. */

// NOLINTBEGIN(bugprone-reserved-identifier): the linker and libgcov choose these names.
void __gcov_dump(void);
_Noreturn void __real__exit(int status);

_Noreturn void __wrap__exit(int status) {
    __gcov_dump();
    __real__exit(status);
}
// NOLINTEND(bugprone-reserved-identifier)
