/**
 * Writes sorted partitions, on any number of machines, commits them as one layer, and merges
 * layers.
 */
@NullMarked
package cistern.write;

import org.jspecify.annotations.NullMarked;
