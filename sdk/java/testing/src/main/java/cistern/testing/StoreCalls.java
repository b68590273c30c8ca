package cistern.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.Store;
import java.io.IOException;
import java.io.InputStream;
import java.util.Random;
import org.assertj.core.api.AbstractThrowableAssert;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Short ways to use a store in a test. */
public final class StoreCalls {
  public static final byte[] ONE = "one".getBytes(UTF_8);
  public static final byte[] TWO = "two".getBytes(UTF_8);

  private StoreCalls() {}

  public static byte[] noise(int length) {
    byte[] bytes = new byte[length];
    new Random(length).nextBytes(bytes);
    return bytes;
  }

  public static byte[] put(Store store, String name, byte[] bytes) throws IOException {
    try (Store.Upload upload = store.create(name)) {
      upload.write(bytes, 0, bytes.length);
      upload.finish();
    }
    return bytes;
  }

  public static byte[] load(Store store, String name) throws IOException {
    try (InputStream stream = store.open(name)) {
      return stream.readAllBytes();
    }
  }

  public static byte[] read(Store store, String name, long offset, int length) throws IOException {
    byte[] bytes = new byte[length];
    store.read(name, offset, bytes);
    return bytes;
  }

  public static AbstractThrowableAssert<?, ?> assertFails(Reason reason, ThrowingCallable call) {
    return assertThatThrownBy(call)
        .matches(e -> e instanceof CisternException c && c.reason() == reason, reason.name());
  }
}
