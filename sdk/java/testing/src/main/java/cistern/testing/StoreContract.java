package cistern.testing;

import static cistern.testing.StoreCalls.ONE;
import static cistern.testing.StoreCalls.TWO;
import static cistern.testing.StoreCalls.load;
import static cistern.testing.StoreCalls.noise;
import static cistern.testing.StoreCalls.put;
import static cistern.testing.StoreCalls.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cistern.Store;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What every {@link Store} promises. */
public interface StoreContract {
  String NAME = "data/0-a/0-b.cst";

  /** An empty store, at a path that ends in this. */
  Store open(String table);

  default Store open() {
    return open("a table/100% é+");
  }

  @Test
  default void threadsReadWhatWasWritten() throws Exception {
    Store store = open();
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

  @Test
  default void tellsShortObjectsFromAbsentOnes() throws IOException {
    Store store = open();
    put(store, NAME, noise(100));

    for (int offset : List.of(91, 100, 5000)) {
      assertThatThrownBy(() -> read(store, NAME, offset, 10)).isInstanceOf(EOFException.class);
    }
    store.delete(NAME);
    store.delete(NAME);
    assertThatThrownBy(() -> store.open(NAME)).isInstanceOf(NoSuchFileException.class);
    assertThatThrownBy(() -> read(store, NAME, 0, 1)).isInstanceOf(NoSuchFileException.class);
  }

  @Test
  default void neitherOverwritesNorKeepsAnUnfinishedUpload() throws IOException {
    Store store = open();
    try (Store.Upload upload = store.create("data/0-a/unfinished")) {
      upload.write(ONE, 0, ONE.length);
    }
    put(store, NAME, ONE);

    assertThatIOException().isThrownBy(() -> put(store, NAME, TWO));
    assertThat(load(store, NAME)).isEqualTo(ONE);
    assertThatThrownBy(() -> store.open("data/0-a/unfinished"))
        .isInstanceOf(NoSuchFileException.class);
  }
}
