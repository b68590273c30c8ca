/** What this module shares with the Spark adapter. It is no API, and may change in any release. */
@NullMarked
package cistern.s3.internal;

import org.jspecify.annotations.NullMarked;
