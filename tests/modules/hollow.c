/* A library that is no module. */
int hollow(void) { return 0; }
