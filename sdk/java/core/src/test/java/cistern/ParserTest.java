package cistern;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The fuzz target, on seeded changes to its samples. */
class ParserTest {
  @Test
  void changedBytesAreRefusedOrReadSafely(@TempDir Path directory) throws IOException {
    Random random = new Random(1);
    for (byte[] sample : ParserFuzz.samplesIn(directory)) {
      assertThat(ParserFuzz.parses(sample)).isTrue();
      int refused = 0;
      for (int i = 0; i < 1000; i++) {
        byte[] changed = sample.clone();
        for (int changes = random.nextInt(3); changes >= 0; changes--) {
          changed[random.nextInt(1, changed.length)] =
              (byte) (random.nextInt() >> random.nextInt(32));
        }
        refused += ParserFuzz.parses(changed) ? 0 : 1;
      }
      assertThat(refused).isPositive();
    }
  }
}
