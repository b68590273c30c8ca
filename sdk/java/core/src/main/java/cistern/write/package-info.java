/** Writes sorted partitions, on any number of machines, and commits them as one layer. */
@NullMarked
package cistern.write;

import org.jspecify.annotations.NullMarked;
