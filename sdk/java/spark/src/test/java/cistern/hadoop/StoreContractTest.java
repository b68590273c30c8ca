package cistern.hadoop;

import static cistern.hadoop.Stores.ONE;
import static cistern.hadoop.Stores.TWO;
import static cistern.hadoop.Stores.load;
import static cistern.hadoop.Stores.noise;
import static cistern.hadoop.Stores.put;
import static cistern.hadoop.Stores.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cistern.Store;
import cistern.testing.Bucket;
import cistern.testing.MinIo;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What {@link Store} promises, of each kind of store. */
@Tag("smoke")
class StoreContractTest {
  private static final String NAME = "data/0-a/0-b.cst";

  enum Place {
    DIRECTORY,
    S3A,
    OTHER
  }

  @TempDir Path directory;

  private Store open(Place place) {
    String table = "a table/100% é+";
    return switch (place) {
      case DIRECTORY -> HadoopStore.open(directory + "/" + table, new Configuration());
      case OTHER ->
          HadoopStore.open("other://" + directory + "/" + table, OtherFileSystem.configuration());
      case S3A -> {
        Bucket bucket = MinIo.newBucket();
        yield HadoopStore.open(bucket.url(table), bucket.configuration());
      }
    };
  }

  @ParameterizedTest
  @EnumSource
  void threadsReadWhatWasWritten(Place place) throws Exception {
    Store store = open(place);
    byte[] bytes = put(store, NAME, noise(300_000));
    put(store, "empty", new byte[0]);

    assertThat(load(store, NAME)).isEqualTo(bytes);
    assertThat(load(store, "empty")).isEmpty();
    assertThat(read(store, NAME, 0, bytes.length)).isEqualTo(bytes);
    Threads.run(
        IntStream.range(0, 64)
            .mapToObj(Random::new)
            .<Callable<Object>>map(
                random ->
                    () -> {
                      int to = 1 + random.nextInt(bytes.length);
                      int from = random.nextInt(to);
                      return assertThat(read(store, NAME, from, to - from))
                          .isEqualTo(Arrays.copyOfRange(bytes, from, to));
                    })
            .toList());
  }

  @ParameterizedTest
  @EnumSource
  void tellsShortObjectsFromAbsentOnes(Place place) throws IOException {
    Store store = open(place);
    put(store, NAME, noise(100));

    for (int offset : List.of(91, 100, 5000)) {
      assertThatThrownBy(() -> read(store, NAME, offset, 10)).isInstanceOf(EOFException.class);
    }
    store.delete(NAME);
    store.delete(NAME);
    assertThatThrownBy(() -> store.open(NAME)).isInstanceOf(NoSuchFileException.class);
    assertThatThrownBy(() -> read(store, NAME, 0, 1)).isInstanceOf(NoSuchFileException.class);
  }

  @ParameterizedTest
  @EnumSource
  void neitherOverwritesNorKeepsAnUnfinishedUpload(Place place) throws IOException {
    Store store = open(place);
    try (Store.Upload upload = store.create("data/0-a/unfinished")) {
      upload.write(ONE, 0, ONE.length);
    }
    put(store, NAME, ONE);

    assertThatIOException().isThrownBy(() -> put(store, NAME, TWO));
    assertThat(load(store, NAME)).isEqualTo(ONE);
    assertThatThrownBy(() -> store.open("data/0-a/unfinished"))
        .isInstanceOf(NoSuchFileException.class);
  }

  @ParameterizedTest
  @EnumSource(names = {"DIRECTORY", "S3A"})
  void swapsOnlyWhatIsExpected(Place place) throws IOException {
    Store store = open(place);
    store.checkSwap();

    assertThat(store.swapPointer(ONE, TWO)).isFalse();
    assertThat(store.swapPointer(null, ONE)).isTrue();
    assertThat(store.swapPointer(null, TWO)).isFalse();
    assertThat(store.swapPointer(TWO, TWO)).isFalse();
    assertThat(store.swapPointer(Arrays.copyOf(ONE, 2), TWO)).isFalse();
    assertThat(load(store, Store.POINTER)).isEqualTo(ONE);
    assertThat(store.swapPointer(ONE, TWO)).isTrue();
    assertThat(load(store, Store.POINTER)).isEqualTo(TWO);
  }

  @ParameterizedTest
  @EnumSource(names = {"DIRECTORY", "S3A"})
  void oneOfManyRacersSwaps(Place place) throws Exception {
    Store store = open(place);
    store.checkSwap();
    CyclicBarrier start = new CyclicBarrier(8);

    for (int round = 0; round < 4; round++) {
      byte[] expected = round == 0 ? null : load(store, Store.POINTER);
      int first = 100 * (round + 1);
      List<Boolean> won =
          Threads.run(
              IntStream.range(first, first + start.getParties())
                  .<Callable<Boolean>>mapToObj(
                      racer ->
                          () -> {
                            start.await();
                            return store.swapPointer(expected, noise(racer));
                          })
                  .toList());
      assertThat(won).containsOnlyOnce(true);
      assertThat(load(store, Store.POINTER)).isEqualTo(noise(first + won.indexOf(true)));
    }
  }
}
