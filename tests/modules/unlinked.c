/* A module that needs a function that nobody has. */
int absent_function(void);

int RedisModule_OnLoad(void) { return absent_function(); }
