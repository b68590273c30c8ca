/** The Java core's conformance driver. It uses only the public API. */
@NullMarked
package cistern.conformance;

import org.jspecify.annotations.NullMarked;
