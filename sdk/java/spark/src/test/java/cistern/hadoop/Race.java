package cistern.hadoop;

import static org.assertj.core.api.Assertions.assertThat;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.Commit;
import cistern.Store;
import cistern.read.Snapshot;
import cistern.testing.Cli;
import cistern.testing.Ids;
import cistern.testing.Threads;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Appends from both languages, while Go also rebuilds and compacts, until each has lost swaps to
 * the other. Then the history must be what the writers were told.
 */
final class Race {
  private static final int LOSSES = 3;
  private static final int CONFLICT_EXIT = 4;
  private static final Pattern MANIFEST = Pattern.compile("manifests/(\\d+)-\\w+\\.manifest");
  private static final ObjectMapper JSON = new ObjectMapper();

  /** A commit that its writer was told had landed. */
  private record Acknowledged(String writeId, boolean byJava, List<Long> ids) {}

  private interface Step {
    void run() throws Exception;
  }

  private final String url;
  private final Store store;
  private final Cli cli;
  private final Supplier<Stream<String>> newManifests;
  private final AtomicLong nextId = new AtomicLong();
  private final Map<Long, Acknowledged> acknowledged = new ConcurrentHashMap<>();
  private final Set<String> javaManifests = ConcurrentHashMap.newKeySet();
  private final Set<String> goManifests = ConcurrentHashMap.newKeySet();
  private volatile boolean over;

  /** {@code newManifests} names those made since it was last asked: Go's, and perhaps Java's. */
  Race(String url, Store store, Cli cli, Supplier<Stream<String>> newManifests) {
    this.url = url;
    this.store = notingManifests(store);
    this.cli = cli;
    this.newManifests = newManifests;
  }

  void run() throws Exception {
    appendFromJava();
    Threads.run(
        List.of(
            untilOver(this::appendFromJava),
            untilOver(this::appendFromJava),
            untilOver(this::appendFromGo),
            untilOver(this::appendFromGo),
            this::direct));
    checkHistory();
  }

  private Callable<Void> untilOver(Step step) {
    return () -> {
      try {
        while (!over) {
          step.run();
          Thread.sleep(ThreadLocalRandom.current().nextInt(40));
        }
        return null;
      } finally {
        over = true;
      }
    };
  }

  private Void direct() throws Exception {
    try {
      awaitLossesAfter(0);
      awaitLossesAfter(rebuildFromGo());
      assertThat(cli.attempt("", "compact", url, "--full").exitCode()).isIn(0, CONFLICT_EXIT);
      return null;
    } finally {
      over = true;
    }
  }

  private void awaitLossesAfter(long version) throws InterruptedException {
    Instant deadline = Instant.now().plusSeconds(60);
    while (losses(javaManifests, version, false) < LOSSES
        || losses(goManifests, version, true) < LOSSES) {
      assertThat(over).as("a writer failed").isFalse();
      assertThat(Instant.now()).as("each language loses swaps to the other").isBefore(deadline);
      Thread.sleep(20);
      newManifests.get().filter(name -> !javaManifests.contains(name)).forEach(goManifests::add);
    }
  }

  /** How many of the manifests were written for a later version that the given side won. */
  private long losses(Set<String> manifests, long after, boolean toJava) {
    return manifests.stream()
        .map(MANIFEST::matcher)
        .filter(Matcher::matches)
        .map(name -> Long.valueOf(name.group(1)))
        .filter(version -> version > after)
        .map(acknowledged::get)
        .filter(winner -> winner != null && winner.byJava == toJava)
        .count();
  }

  private void appendFromJava() {
    List<Long> ids = newIds();
    try {
      Commit commit = Ids.append(store, ids);
      acknowledge(commit.version(), new Acknowledged(commit.writeId(), true, ids));
    } catch (CisternException e) {
      // The rebuild came between.
      if (e.reason() != Reason.CONFLICT) {
        throw e;
      }
    }
  }

  private void appendFromGo() throws IOException {
    List<Long> ids = newIds();
    Cli.Result result = cli.attempt(Ids.csv(ids), "build", "-", "--to", url, "--append", "--json");
    if (result.exitCode() != CONFLICT_EXIT) {
      assertThat(result.exitCode()).as(result.errors()).isZero();
      acknowledgeFromGo(result.output(), ids);
    }
  }

  private long rebuildFromGo() throws IOException {
    List<Long> ids = newIds();
    String staged =
        cli.pipe(Ids.csv(ids), "build", "-", "--to", url, "--key", "id", "--no-publish", "--json");
    String writeId = JSON.readTree(staged).get("write_id").asText();
    return acknowledgeFromGo(
        cli.run("publish", url, writeId, "--force", "--discard-newer", "--json"), ids);
  }

  private long acknowledgeFromGo(String output, List<Long> ids) throws IOException {
    JsonNode commit = JSON.readTree(output);
    long version = commit.get("version").asLong();
    acknowledge(version, new Acknowledged(commit.get("write_id").asText(), false, ids));
    return version;
  }

  private void acknowledge(long version, Acknowledged commit) {
    assertThat(acknowledged.put(version, commit))
        .as("another winner of version %d", version)
        .isNull();
  }

  private List<Long> newIds() {
    long first = nextId.getAndAdd(2);
    return List.of(first, first + 1);
  }

  /** Rows leave only by the rebuild, so it is enough to read them before it and at the end. */
  private void checkHistory() throws IOException {
    TreeMap<Long, JsonNode> history = new TreeMap<>();
    for (String line : cli.run("versions", url, "--json").lines().toList()) {
      JsonNode commit = JSON.readTree(line);
      history.put(commit.get("version").asLong(), commit);
    }
    Set<Long> rows = new TreeSet<>();
    for (JsonNode commit : history.values()) {
      long version = commit.get("version").asLong();
      String operation = commit.get("operation").asText();
      if (operation.equals("rebuild")) {
        checkVersion(version - 1, rows);
        rows.clear();
      }
      if (!operation.equals("compact")) {
        Acknowledged told = acknowledged.remove(version);
        assertThat(told).as("%s", commit).isNotNull();
        assertThat(told.writeId).isEqualTo(commit.get("write_id").asText());
        rows.addAll(told.ids);
      }
    }
    assertThat(acknowledged).as("acknowledged, but not in the history").isEmpty();
    assertThat(history.values())
        .map(commit -> commit.get("operation").asText())
        .contains("rebuild", "compact");
    checkVersion(history.lastKey(), rows);
  }

  private void checkVersion(long version, Set<Long> rows) {
    String number = Long.toString(version);
    List<Long> ids = new ArrayList<>(rows);
    assertThat(Ids.scan(Snapshot.open(store, number))).isEqualTo(ids);
    assertThat(cli.run("scan", url, "--version", number, "--format", "csv"))
        .isEqualTo(Ids.csv(ids));
    cli.run("verify", url, "--version", number);
  }

  private Store notingManifests(Store real) {
    return (Store)
        Proxy.newProxyInstance(
            Store.class.getClassLoader(),
            new Class<?>[] {Store.class},
            (self, method, arguments) -> {
              if (method.getName().equals("create")) {
                javaManifests.add((String) arguments[0]);
              }
              try {
                return method.invoke(real, arguments);
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }
}
