// Go's handler of SIGBUS turns a mapped file that has been cut into an error. Python's faulthandler replaces it, when it
// is enabled and again when it is disabled, and the interpreter would then crash.

#ifdef _WIN32

void keep_bus_error_handler(void) {}

#else

#include <pthread.h>
#include <signal.h>
#include <stddef.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct sigaction ours;

static void remember(void) { sigaction(SIGBUS, NULL, &ours); }

// The first call notes Go's handler, and each later one puts it back.
void keep_bus_error_handler(void) {
	pthread_once(&once, remember);
	sigaction(SIGBUS, &ours, NULL);
}

#endif
