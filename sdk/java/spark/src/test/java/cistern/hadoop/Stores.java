package cistern.hadoop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.Store;
import cistern.testing.Bucket;
import java.io.IOException;
import java.io.InputStream;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.assertj.core.api.AbstractThrowableAssert;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Short ways to use a store in a test. */
final class Stores {
  static final byte[] ONE = "one".getBytes(UTF_8);
  static final byte[] TWO = "two".getBytes(UTF_8);

  private Stores() {}

  /** The bucket's table "t", with changes to its settings: see {@link #configure}. */
  static Store open(Bucket bucket, String... changes) {
    return HadoopStore.open(bucket.url("t"), configure(bucket, changes));
  }

  /** Each change is NAME=VALUE, or NAME to unset it, without the prefix "fs.s3a.". */
  static Configuration configure(Bucket bucket, String... changes) {
    Configuration conf = bucket.configuration();
    for (String change : changes) {
      String[] parts = ("fs.s3a." + change).split("=", 2);
      if (parts.length == 1) {
        conf.unset(parts[0]);
      } else {
        conf.set(parts[0], parts[1]);
      }
    }
    return conf;
  }

  static byte[] noise(int length) {
    byte[] bytes = new byte[length];
    new Random(length).nextBytes(bytes);
    return bytes;
  }

  static byte[] put(Store store, String name, byte[] bytes) throws IOException {
    try (Store.Upload upload = store.create(name)) {
      upload.write(bytes, 0, bytes.length);
      upload.finish();
    }
    return bytes;
  }

  static byte[] load(Store store, String name) throws IOException {
    try (InputStream stream = store.open(name)) {
      return stream.readAllBytes();
    }
  }

  static byte[] read(Store store, String name, long offset, int length) throws IOException {
    byte[] bytes = new byte[length];
    store.read(name, offset, bytes);
    return bytes;
  }

  static AbstractThrowableAssert<?, ?> assertFails(Reason reason, ThrowingCallable call) {
    return assertThatThrownBy(call)
        .matches(e -> e instanceof CisternException c && c.reason() == reason, reason.name());
  }
}
