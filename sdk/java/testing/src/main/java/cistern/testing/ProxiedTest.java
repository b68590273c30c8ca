package cistern.testing;

import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test an empty bucket, and a proxy in front of it. */
public abstract class ProxiedTest {
  protected final Bucket bucket = MinIo.newBucket();
  protected Proxy proxy;

  @BeforeEach
  void startProxy() throws IOException {
    proxy = new Proxy(bucket);
  }

  @AfterEach
  void stopProxy() {
    proxy.close();
  }

  protected void useHttps() throws IOException {
    proxy.close();
    proxy = Proxy.https(bucket);
  }

  /** The requests since they were last taken, such as "GET x bytes=0-9", for the table "t". */
  protected List<String> takeRequests() {
    return proxy.takeRequests().stream()
        .map(request -> request.toString().replace("/" + bucket.name() + "/t/", ""))
        .toList();
  }
}
