package cistern.hadoop;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.stream.Stream;

/** Calls the public methods of S3A's objects and its SDK's, whose types cannot be named here. */
final class Reflection {
  private Reflection() {}

  static boolean has(Object target, String method) {
    return Stream.of(target.getClass().getMethods()).anyMatch(m -> m.getName().equals(method));
  }

  static Object call(Object target, String method, Object... arguments) throws IOException {
    try {
      Class<?>[] types = Stream.of(arguments).map(Object::getClass).toArray(Class<?>[]::new);
      Method found = target.getClass().getMethod(method, types);
      found.setAccessible(true); // The method is public, but its class need not be.
      return found.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      throw new IOException(e.getCause());
    } catch (ReflectiveOperationException e) {
      throw unknownVersion(e);
    }
  }

  /** Calls a getter of text, and gives null as the empty string. */
  static String text(Object target, String getter) throws IOException {
    return call(target, getter) instanceof String text ? text : "";
  }

  static IOException unknownVersion(ReflectiveOperationException cause) {
    return new IOException("this version of S3A is not supported: " + cause, cause);
  }
}
