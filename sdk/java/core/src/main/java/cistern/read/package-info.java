/** Reads one version of a table: by key, by range, or in splits for many machines. */
@NullMarked
package cistern.read;

import org.jspecify.annotations.NullMarked;
