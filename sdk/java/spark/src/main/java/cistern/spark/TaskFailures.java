package cistern.spark;

import cistern.CisternException;
import cistern.CisternException.Reason;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.SparkSession;

/**
 * Gets a task's failure to the driver. Spark reads it there without the jars that were added to a
 * running session, and reports only "UnknownReason" for an exception whose class is in one.
 *
 * @param disguised whether tasks must throw only the JDK's exceptions
 */
record TaskFailures(boolean disguised) implements Serializable {
  static TaskFailures of(SparkSession spark) {
    return new TaskFailures(AddedJar.isInUse(spark));
  }

  /** On the driver: what a task threw, if that is why its job failed. */
  static Optional<CisternException> find(Exception jobFailure) {
    for (Throwable cause : ExceptionUtils.getThrowableList(jobFailure)) {
      if (cause instanceof CisternException known) {
        return Optional.of(known);
      }
      String message = String.valueOf(cause.getMessage());
      for (Reason reason : Reason.values()) {
        if (message.startsWith(label(reason))) {
          return Optional.of(
              new CisternException(reason, message.substring(label(reason).length())));
        }
      }
    }
    return Optional.empty();
  }

  /** In a task: what to throw for a failure. */
  RuntimeException toThrow(CisternException failure) {
    if (!disguised) {
      return failure;
    }
    List<Throwable> chain = ExceptionUtils.getThrowableList(failure);
    RuntimeException plain = null;
    for (int i = chain.size() - 1; i >= 0; i--) {
      String message =
          i == 0 ? label(failure.reason()) + failure.getMessage() : chain.get(i).toString();
      plain = new RuntimeException(message, plain);
      plain.setStackTrace(chain.get(i).getStackTrace());
    }
    return plain;
  }

  /** In a task: opens an iterator whose failures can reach the driver. */
  <T> Iterator<T> guard(Callable<Iterator<T>> opening) throws Exception {
    try {
      return disguised ? disguising(opening.call()) : opening.call();
    } catch (CisternException e) {
      throw toThrow(e);
    }
  }

  private <T> Iterator<T> disguising(Iterator<T> items) {
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        try {
          return items.hasNext();
        } catch (CisternException e) {
          throw toThrow(e);
        }
      }

      @Override
      public T next() {
        try {
          return items.next();
        } catch (CisternException e) {
          throw toThrow(e);
        }
      }
    };
  }

  private static String label(Reason reason) {
    return "Cistern, " + reason + ": ";
  }
}
