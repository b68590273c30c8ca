/** Not part of the API. */
@NullMarked
package cistern.internal;

import org.jspecify.annotations.NullMarked;
