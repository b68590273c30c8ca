/** Loads versions, and holds the one commit loop. Not part of the API. */
@NullMarked
package cistern.internal.catalog;

import org.jspecify.annotations.NullMarked;
