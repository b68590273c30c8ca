/** Values as the format stores them, for adapters that would rather not box each one. */
@NullMarked
package cistern.cell;

import org.jspecify.annotations.NullMarked;
