/* `shrike benchmark`: a load generator with redis-benchmark's flags, tests and output. */
#pragma once

/* Takes the arguments after its name, and returns the exit status. */
int benchmark_main(int argc, char **argv);
