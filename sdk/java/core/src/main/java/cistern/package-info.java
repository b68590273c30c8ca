/** What readers and writers share: schemas, keys, stores and errors. */
@NullMarked
package cistern;

import org.jspecify.annotations.NullMarked;
