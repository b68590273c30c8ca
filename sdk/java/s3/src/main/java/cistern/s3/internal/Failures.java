package cistern.s3.internal;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.internal.Errors;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.util.Set;
import java.util.stream.Stream;
import software.amazon.awssdk.core.exception.AbortedException;
import software.amazon.awssdk.core.exception.ApiCallAttemptTimeoutException;
import software.amazon.awssdk.services.s3.model.S3Exception;

/** Says what a failed request means. */
public final class Failures {
  public static final int BAD_REQUEST = 400;
  public static final int FORBIDDEN = 403;
  public static final int NOT_FOUND = 404;
  public static final int REQUEST_TIMEOUT = 408;
  public static final int CONFLICT = 409;
  public static final int PRECONDITION_FAILED = 412;
  public static final int RANGE_NOT_SATISFIABLE = 416;
  public static final int TOO_MANY_REQUESTS = 429;
  public static final int NOT_IMPLEMENTED = 501;

  private static final Set<Integer> PASSING_STATUSES =
      Set.of(REQUEST_TIMEOUT, CONFLICT, TOO_MANY_REQUESTS);
  private static final Set<String> PASSING_CODES =
      Set.of("RequestTimeout", "BadDigest", "InternalError");

  private Failures() {}

  /** The status of the reply that a failure reports, or 0 if there was none. */
  public static int status(Throwable failure) {
    return failure instanceof S3Exception reply ? reply.statusCode() : 0;
  }

  public static String describe(String doing, String url, Exception failure) {
    return doing + " " + url + ": " + failure.getMessage();
  }

  public static CisternException ignoresRange(Object table) {
    return Errors.of(
        Reason.UNSUPPORTED,
        "%s: the server, or a proxy before it, ignores Range on a GET, so no block can be read",
        table);
  }

  static boolean isStall(Exception failure) {
    return failure instanceof ApiCallAttemptTimeoutException
        || failure instanceof Attempt.CutException cut && cut.stalled;
  }

  /** Whether the same request may yet succeed. */
  static boolean mayPass(Exception failure) {
    if (failure instanceof S3Exception reply) {
      String code = reply.awsErrorDetails() == null ? null : reply.awsErrorDetails().errorCode();
      return reply.statusCode() >= 500 && reply.statusCode() != NOT_IMPLEMENTED
          || PASSING_STATUSES.contains(reply.statusCode())
          || code != null && PASSING_CODES.contains(code)
          || reply.isThrottlingException()
          || reply.isClockSkewException();
    }
    if (failure instanceof IOException) {
      return failure instanceof Attempt.CutException;
    }
    if (failure instanceof AbortedException || isCausedBy(failure, CertificateException.class)) {
      return false;
    }
    return isStall(failure) || isCausedBy(failure, IOException.class);
  }

  private static boolean isCausedBy(Throwable failure, Class<?> type) {
    return Stream.iterate(failure, cause -> cause != null, Throwable::getCause)
        .anyMatch(type::isInstance);
  }
}
