package cistern.hadoop;

import static cistern.testing.StoreCalls.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.CisternException.Reason;
import cistern.Key;
import cistern.Store;
import cistern.read.Snapshot;
import cistern.testing.Bucket;
import cistern.testing.CommitFaults;
import cistern.testing.Ids;
import cistern.testing.Proxy.Reply;
import cistern.write.Write;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Whole writes and reads under S3A, against a server that misbehaves. */
class CommitFaultsTest extends CommitFaults {
  @Override
  protected Store open(Bucket via) {
    return Stores.open(via);
  }

  @Test
  void aServerThatIgnoresRangeGivesAnErrorAndNoRow() {
    Store store = tableWithOneRow();
    proxy.every(
        request -> request.is("GET", ".cst"),
        request -> {
          String key = request.uri().getPath().substring(bucket.name().length() + 2);
          return new Reply(200, bucket.head(key).map(), bucket.get(key));
        });

    try (Snapshot snapshot = Snapshot.open(store)) {
      assertFails(Reason.CORRUPT, () -> snapshot.get(Key.of(1L))).hasMessageContaining(".cst");
    }
  }

  @Test
  void readingNeedsNoWriteAccessAndFiveGets() {
    tableWithOneRow();
    Bucket readOnly = bucket.allowingOnly("s3:GetObject");
    Store store = Stores.open(readOnly, "endpoint=" + proxy.bucket().endpoint());
    Snapshot.open(store).close();
    assertThat(proxy.takeRequests()).as("three, and the bucket's one trial of Range").hasSize(4);

    try (Snapshot snapshot = Snapshot.open(store)) {
      assertThat(snapshot.get(Key.of(1L))).isPresent();
    }
    assertThat(proxy.takeRequests()).hasSize(5).allMatch(request -> request.is("GET", "/t/"));
    assertFails(Reason.STORE, () -> Write.begin(store, Ids.SCHEMA, Ids.APPEND))
        .hasMessageContaining("403");
  }

  @Test
  void aWriteIsStagedWithNoSwapAndLeavesNothingButItsOwnObjects() {
    Store store = tableWithOneRow();
    Write aborted = Write.begin(store, Ids.SCHEMA, Ids.APPEND);
    aborted.abort(Ids.parts(aborted, store, List.of(9L)));
    Store staging = Stores.open(bucket, "proxy.ssl.enabled=true");
    Write staged = Write.begin(staging, Ids.SCHEMA, Ids.APPEND.publish(false));
    staged.finish(Ids.parts(staged, staging, List.of(2L)));

    bucket.cli().run("publish", bucket.url("t"), staged.id());
    assertTable(2, 1L, 2L);
    assertThat(bucket.objects()).hasSize(7).noneMatch(key -> key.contains(aborted.id()));
  }
}
