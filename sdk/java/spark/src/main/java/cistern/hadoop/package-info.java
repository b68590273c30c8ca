/** Tables in Hadoop's file systems. Nothing here needs Spark. */
@NullMarked
package cistern.hadoop;

import org.jspecify.annotations.NullMarked;
