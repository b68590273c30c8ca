/** Bytes only, with no I/O. Not part of the API. */
@NullMarked
package cistern.internal.format;

import org.jspecify.annotations.NullMarked;
