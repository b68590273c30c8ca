package cistern.testing;

import static cistern.testing.StoreCalls.ONE;
import static cistern.testing.StoreCalls.TWO;
import static cistern.testing.StoreCalls.load;
import static cistern.testing.StoreCalls.noise;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.Store;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What a {@link Store} that can commit promises. */
public interface SwapContract extends StoreContract {
  @Test
  default void swapsOnlyWhatIsExpected() throws IOException {
    Store store = open();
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

  @Test
  default void oneOfManyRacersSwaps() throws Exception {
    Store store = open();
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
