package cistern.hadoop;

import static cistern.testing.StoreCalls.ONE;
import static cistern.testing.StoreCalls.TWO;
import static cistern.testing.StoreCalls.assertFails;
import static cistern.testing.StoreCalls.load;
import static cistern.testing.StoreCalls.put;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.CisternException.Reason;
import cistern.Store;
import cistern.testing.MinIo;
import cistern.testing.ProxiedTest;
import cistern.testing.Proxy.Request;
import cistern.testing.StoreCalls;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A job with no settings for encryption must keep the table's. */
class EncryptionTest extends ProxiedTest {
  private static final String MODE = "x-amz-server-side-encryption";
  private static final String KEY = MODE + "-aws-kms-key-id";
  private static final String ARN = "arn:aws:kms:" + MinIo.KMS_KEY;
  private static final String[] KMS = {
    "encryption.algorithm=SSE-KMS", "encryption.key=" + MinIo.KMS_KEY
  };

  // The older SDK sends a KMS key over nothing else.
  @BeforeEach
  void encryptTheConnection() throws IOException {
    useHttps();
  }

  /** The PUTs of a file, the probe and the pointer. */
  private List<Request> commit(Store store, String file) throws IOException {
    proxy.takeRequests();
    byte[] pointer = load(store, Store.POINTER);
    put(store, file, ONE);
    assertThat(store.swapPointer(pointer, file.getBytes(UTF_8))).isTrue();
    return proxy.takeRequests().stream().filter(request -> request.is("PUT", "")).toList();
  }

  @Test
  @Tag("smoke")
  void aLongLivedStoreFollowsTheTablesModeAndKey() throws IOException {
    Store store = Stores.open(proxy.bucket());
    Stores.open(proxy.bucket(), "encryption.algorithm=AES256").swapPointer(null, ONE);
    assertThat(commit(store, "a")).map(put -> put.header(MODE)).containsOnly("AES256");

    commit(Stores.open(proxy.bucket(), KMS), "b");
    assertThat(commit(store, "c")).map(put -> put.header(KEY)).containsOnly(ARN);
    Store withNoKey = Stores.open(proxy.bucket(), "encryption.algorithm=SSE-KMS");
    assertThat(commit(withNoKey, "d")).map(put -> put.header(KEY)).containsOnly(ARN);
  }

  @Test
  void aFirstPointerTakesTheKeyOfTheWriteThatItPublishes() throws IOException {
    put(Stores.open(proxy.bucket(), KMS), "data/w/range.index", TWO);

    Store store = Stores.open(proxy.bucket());
    load(store, "data/w/range.index");
    assertThat(store.swapPointer(null, ONE)).isTrue();
    assertThat(bucket.head("t/current.json").firstValue(KEY)).contains(ARN);
  }

  @Test
  @Tag("smoke")
  void keepsAContextOrRefusesToWrite() throws IOException {
    String table = bucket.url("t") + "?kms-key=" + MinIo.KMS_KEY + "&kms-context=team=maps";
    bucket.cli().pipe("id\n1", "build", "-", "--to", table, "--key", "id");
    Store store = Stores.open(proxy.bucket());
    if (System.getProperty("cistern.spark").startsWith("3.")) {
      assertFails(Reason.UNSUPPORTED, () -> put(store, "x", ONE)).hasMessageContaining("context");
      return;
    }

    String context = Base64.getEncoder().encodeToString("{\"team\":\"maps\"}".getBytes(UTF_8));
    for (Store job : List.of(store, Stores.open(proxy.bucket()))) {
      assertThat(commit(job, job == store ? "a" : "b"))
          .map(put -> put.header(MODE + "-context"))
          .containsOnly(context);
    }
  }

  @Test
  void writesNothingWithACustomersKey() {
    String key = Base64.getEncoder().encodeToString(StoreCalls.noise(32));
    Store store =
        Stores.open(proxy.bucket(), "encryption.algorithm=SSE-C", "encryption.key=" + key);

    assertFails(Reason.UNSUPPORTED, store::checkSwap)
        .hasMessageContaining("SSE-C")
        .hasMessageNotContaining(key);
    assertFails(Reason.UNSUPPORTED, () -> put(store, "x", ONE)).hasMessageContaining("SSE-C");
    assertThat(takeRequests()).isEmpty();
  }
}
