/**
 * Spark's {@code format("cistern")}. docs/spark.md is its manual.
 *
 * <p>One build runs on Spark 3.5 with Scala 2.12 and on Spark 4 with Scala 2.13. So nothing here
 * may call a method that takes or returns Scala's {@code Seq}, which is another class in each, or
 * that Spark 4 has only in its {@code classic} package.
 */
@NullMarked
package cistern.spark;

import org.jspecify.annotations.NullMarked;
