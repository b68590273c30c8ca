/** The order, encoding and hashes of keys. Not part of the API. */
@NullMarked
package cistern.internal.key;

import org.jspecify.annotations.NullMarked;
