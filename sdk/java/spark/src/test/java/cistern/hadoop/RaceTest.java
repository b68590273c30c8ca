package cistern.hadoop;

import cistern.testing.Bucket;
import cistern.testing.Cli;
import cistern.testing.MinIo;
import cistern.testing.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardWatchEventKinds;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Go processes and JVM threads commit to one table at once, and no commit is lost. */
class RaceTest {
  @Test
  void inADirectory(@TempDir Path table) throws Exception {
    Path manifests = Files.createDirectory(table.resolve("manifests"));
    try (WatchService watcher = table.getFileSystem().newWatchService()) {
      WatchKey created = manifests.register(watcher, StandardWatchEventKinds.ENTRY_CREATE);
      new Race(
              table.toString(),
              HadoopStore.open(table.toString(), new Configuration()),
              Cli.local(),
              () -> created.pollEvents().stream().map(event -> "manifests/" + event.context()))
          .run();
    }
  }

  @Test
  void onMinIo() throws Exception {
    Bucket bucket = MinIo.newBucket();
    try (Proxy proxy = new Proxy(bucket)) {
      new Race(
              bucket.url("t"),
              Stores.open(bucket),
              proxy.bucket().cli(),
              () ->
                  proxy.takeRequests().stream()
                      .filter(request -> request.is("PUT", "/manifests/"))
                      .map(request -> request.uri().getPath().replaceFirst(".*/t/", "")))
          .run();
    }
  }
}
