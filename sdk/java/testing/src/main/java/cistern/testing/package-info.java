/** What tests share: a real S3 server, a proxy that breaks it, and the Go command line. */
@NullMarked
package cistern.testing;

import org.jspecify.annotations.NullMarked;
